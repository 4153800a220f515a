"""What `run` must ask before it starts: whether to trust `mobius.toml`, and which agents to use."""

from mobius.agents.specs import discover
from mobius.api import Mobius
from mobius.cli.output import ask, confirm, on_terminal, progress
from mobius.config import FILE, Config, is_trusted, trust
from mobius.errors import UsageError


def trusted_config(mobius: Mobius, yes: bool) -> Config:
    """A cloned repository's file must not run commands, or spend money, that the user hasn't seen."""
    config, root = mobius.config, mobius.project.root
    if not is_trusted(mobius.home, root, config):
        progress("\n  ".join([f"{root / FILE} asks for:", *(repr(line)[1:-1] for line in config.commands)]))
        confirm(f"Use what {FILE} asks for?", yes)
        trust(mobius.home, root, config)
    return config


def choose_agents() -> list[str]:
    found = discover()
    if not on_terminal() or not found:
        here = f"Found here: {', '.join(one.spec for one in found)}." if found else "None was found; see: mobius doctor"
        raise UsageError(f"No agent is named. {here}", "Name two, as in: --agent claude --agent codex")
    progress("Agents found on this machine:")
    for number, one in enumerate(found, 1):
        progress(f"  {number}  {one.spec:<18} {one.evidence}")
    words = ask("Which take the seats? Give two or more numbers or SPECs, in order:").replace(",", " ").split()
    numbered = {str(number): one.spec for number, one in enumerate(found, 1)}
    specs = [numbered.get(word, word) for word in words]
    return [
        spec.replace(":MODEL", ":" + ask(f"Which model for {spec}?")) if spec.endswith(":MODEL") else spec
        for spec in specs
    ]
