"""`demo`."""

from mobius.cli.context import open_mobius
from mobius.cli.output import Json, progress
from mobius.cli.run import Agents, start
from mobius.demo.demo import GOAL, demo_job, example_repository
from mobius.home import default_home


def demo(*, agent: Agents = None, json: Json = False) -> None:
    """Run a real ticket on an example repository. By default two small local models take the seats, with no key."""
    mobius = open_mobius(example_repository(default_home()))
    progress(f"An example repository with failing tests is in {mobius.project.root}\nThe goal: {GOAL}\n")
    try:
        start(mobius, demo_job(agent or []), detach=False, json=json)
    except SystemExit:
        progress("\nThe agents didn't finish this time; nothing here is replayed. Try it again, or with --agent.")
        raise
    progress(f"\nWhat they wrote:\n\n{mobius.tickets.diff()}")
    progress('Now try your own: mobius run "GOAL" --agent claude --agent codex --check "YOUR TEST COMMAND"')
