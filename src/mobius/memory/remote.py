"""Read the pages of another node's memory, from its server or from a file that it exported."""

import ssl
from collections.abc import Iterator
from pathlib import Path

import httpx2
from pydantic import ValidationError

from mobius.errors import MobiusError, UsageError
from mobius.memory.records import Exported, Page
from mobius.secrets import redact
from mobius.text import one_line

ROUTE = "/api/memory/export"
MAX_BYTES = 64 * 2**20
"""Of one page."""
MAX_FILE_BYTES = 2**30


def from_server(url: str, token: str | None, project: str | None, certificate: Path | None) -> Iterator[Page]:
    after: int | None = 0
    try:
        trust = ssl.create_default_context(cafile=certificate) if certificate else True
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        with httpx2.Client(headers=headers, verify=trust, timeout=60) as client:
            while after is not None:
                page = _page(client, url.rstrip("/") + ROUTE, {"after": str(after), "project": project or ""})
                if page.next is not None and (page.next <= after or not page.records):
                    raise ValueError("its pages don't advance")
                yield page
                after = page.next
    except ValidationError:
        raise MobiusError(f"{redact(url)} didn't answer with memory.", "Give the address of `mobius serve`.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        fix = "Check the address. For a server that made its own certificate, pass a copy with --certificate."
        raise MobiusError(redact(f"Can't pull from {url}: {one_line(str(error), 200)}"), fix) from error


def from_file(path: Path) -> Iterator[Page]:
    fix = "Give the address of `mobius serve`, or a file written by: mobius memory export"
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is no web address, and no file of up to 1 GB.", fix)
    records = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                records += [Exported.model_validate_json(line)] if line.strip() else []
            except ValidationError:
                raise UsageError(f"Line {number} of {path} is not an exported entry.", fix) from None
    yield Page(records=tuple(records), next=None)


def _page(client: httpx2.Client, url: str, params: dict[str, str]) -> Page:
    with client.stream("GET", url, params={name: value for name, value in params.items() if value}) as response:
        if response.status_code in (401, 403):
            fix = "Pass --token, or set MOBIUS_TOKEN, to one that its owner made with: mobius token create"
            raise MobiusError("The other node wants a token that reaches this project.", fix)
        if response.status_code != 200:
            raise ValueError(f"it answered {response.status_code}")
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise ValueError(f"a page is over {MAX_BYTES:,} bytes")
    return Page.model_validate_json(body)
