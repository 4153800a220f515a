"""The errors that Mobius raises on purpose. Each carries its cause and the next step."""


class MobiusError(Exception):
    """Something went wrong that the user can act on: `cause` says what, `fix` says what to do."""

    exit_code = 1

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix


class UsageError(MobiusError):
    """The request itself is wrong: an unknown name, a bad value, or input past a limit."""

    exit_code = 2


class NotFound(MobiusError):
    """No such ticket, post, request or entry."""


class Conflict(MobiusError):
    """The request is valid, but not in the present state."""


class NeedsConsent(Conflict):
    """The request could lose work, or use work that isn't finished. Repeat it with `force=True` to go ahead."""


class MissingExtra(MobiusError):
    """A feature needs an optional dependency that isn't installed."""

    def __init__(self, extra: str, feature: str) -> None:
        super().__init__(
            f"{feature} needs the `{extra}` extra, which isn't installed.",
            f'In your clone of Mobius, run: pip install ".[{extra}]"  (or: uv tool install --force ".[{extra}]")',
        )
