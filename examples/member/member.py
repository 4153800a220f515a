"""A member that reads each turn's diff. Seat it with: mobius council admit examples/member"""

import re

from mobius.council.member import Member
from mobius.council.votes import CLEAR, Concern, Vote, object_to


class Dba(Member):
    def evaluate(self, proposal, policy):
        migrations = [file for file in proposal.turn.files if file.path.endswith(".sql")] if proposal.turn else []
        if not migrations:
            return super().evaluate(proposal, policy)
        concerns = [
            Concern("locking-index", f"{file.path} would block writes to {table}. Add CONCURRENTLY.", file.path, table)
            for file in migrations
            for table in re.findall(r"(?i)create (?:unique )?index (?!concurrently)\w+ on (\w+)", "\n".join(file.added))
            if f"create table {table.lower()}" not in file.after.lower()
        ]
        return object_to(concerns) if concerns else Vote(CLEAR, "No new index blocks writes.")
