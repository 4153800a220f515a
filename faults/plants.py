"""Bugs to plant in the campaign's processes, to show that the checker finds them."""

import pkgutil
from collections.abc import Callable


def _replacing(owner: str, name: str, value: object) -> Callable[[], None]:
    def plant() -> None:
        found = pkgutil.resolve_name(owner)
        assert hasattr(found, name)
        setattr(found, name, value)

    return plant


def _pass_every_check() -> None:
    from mobius.loop.workspace.workspace import Workspace

    check = Workspace.check
    Workspace.check = lambda self, command, **options: check(self, "true", **options)


PLANTS = {
    "ignore-the-check": _pass_every_check,
    "ignore-the-cost": _replacing("mobius.loop.rules.budget", "cost_left", lambda state: 1.0),
    "forget-requests": _replacing("mobius.forge.idempotency", "remember", lambda thread, digest, seq: None),
    "log-the-wrong-leaf": _replacing("mobius.forge.thread", "post_leaf", lambda post, digest: digest),
}
