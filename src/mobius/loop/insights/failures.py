"""Tell from a check's output which failures it shows, so that one is known when it comes again."""

import re

from mobius.loop.insights.marks import digest

MOST = 20
_READ = 40_000
"""Characters from the end, where test runners sum up."""

# In order of preference: a failed test's name, as the usual runners print it, and then any line that tells of a fault.
_NAMED_TEST = re.compile(
    r"""(?mx)^[ \t]*(?:
        (?:FAILED|ERROR)[ ]\S+(?:::|\.py)\S*       # pytest
      | (?:FAIL|ERROR):[ ]\w+[ ]\(\S+\)            # unittest
      | ---[ ]FAIL:[ ]\S+                          # go test
      | test[ ]\S+[ ]\.\.\.[ ]FAILED               # cargo test
      | not[ ]ok[ ].+                              # TAP
      | (?:[✕✖✗]|●(?![ ]Console)|FAIL(?=.*[ ]>[ ]))[ ].+  # jest, vitest, node
      | rspec[ ]\./.+
    )"""
)
_FAULT = re.compile(r"(?i)(?:error|exception)\b|\b(?:fail(?:ed|ure)?|panic(?:ked)?|fatal|assert\w*)\b")
_TALLY = re.compile(r"(?i)\b\d+ (?:failed|errors?|failures?)\b|\b(?:failures|errors)[=:] ?\d|^make.*\*\*\*")
# What differs from one run of the same failure to the next: times, addresses, line numbers, temporary names.
_NOISE = re.compile(
    r"\d+(?:\.\d+)? ?(?:[mµn]?s|seconds?)\b|\d+\.\d+|0x[0-9a-f]+|\b[0-9a-f-]{12,}\b|:\d+|line \d+|\(\d+,\d+\)"
    r"|^not ok \d+|(?:/tmp|/var/folders)/\S+|\d{4}-\d\d-\d\d[T ]?\d*|\b\d{4,}\b"
)


def failures(output: str) -> dict[str, str]:
    """The line that names each failure, by a digest that is the same whenever it happens."""
    tail = output[-_READ:]
    found = [match[0] for match in _NAMED_TEST.finditer(tail)]
    if not found:
        lines = [line[:300] for line in tail.splitlines() if line.strip()]
        found = [line for line in lines if _FAULT.search(line) and not _TALLY.search(line)] or lines[-1:]
    stripped = (line.strip()[:300] for line in found[-MOST:])
    return {digest(" ".join(_NOISE.sub("", line).split())): line for line in stripped}
