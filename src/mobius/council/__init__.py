"""The members who judge commands, edits, turns and answers, and the rules by which they agree."""
