"""What a live session is told."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from mobius.text import printable


def render(name: str, **values: object) -> str:
    return printable(_templates().get_template(f"{name}.md").render(**values).strip())


def header(prompt: str) -> str:
    """The line that names the ticket, the cycle and both roles."""
    return prompt.partition("\n")[0]


def piece(text: str, start: int, limit: int) -> tuple[str, int]:
    """As much of `text` from `start` as fits in `limit` bytes, and where that ends. Each piece has the header."""
    opening = f"{header(text)} (continued)\n\n" if start else ""
    whole = opening + text[start:]
    if len(whole.encode()) <= limit:
        return whole, len(text)
    closing = f"\n\n{render('more')}"
    part = text[start:].encode()[: limit - len(f"{opening}{closing}".encode())].decode(errors="ignore")
    if (line_end := part.rfind("\n")) > len(part) // 2:
        part = part[: line_end + 1]
    return opening + part + closing, start + len(part)


@cache
def _templates() -> Environment:
    loader = PackageLoader("mobius.hooks.live", "prompts")
    return Environment(loader=loader, trim_blocks=True, undefined=StrictUndefined)
