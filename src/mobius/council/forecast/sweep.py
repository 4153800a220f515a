"""HERMES's sweep: the series that a project holds, each with its anomalies and forecast."""

from functools import lru_cache
from pathlib import Path

from mobius.council.forecast.forecast import Forecast, forecast_series
from mobius.council.forecast.series import read_series
from mobius.errors import NotFound
from mobius.evidence.files import list_files
from mobius.text import one_line


def series_files(root: Path) -> list[str]:
    """The CSV files that git doesn't ignore. A link is left out, since it could lead out of the project."""
    names = (name for name in list_files(root, untracked=True) if name.lower().endswith((".csv", ".tsv")))
    return sorted(name for name in names if (root / name).is_file() and not (root / name).is_symlink())


def forecast_of(root: Path, name: str, column: str | None = None) -> Forecast:
    if name not in series_files(root):
        raise NotFound(
            f"The project has no CSV file {one_line(name)!r}.", "For any other: mobius council forecast FILE"
        )
    return _fitted(root / name, column, (root / name).stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _fitted(path: Path, column: str | None, modified: int) -> Forecast:
    return forecast_series(read_series(path, column=column))
