"""The tables, a file per owner, as queries see them. The migrations make them."""

import importlib
import pkgutil

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()

# SQLite makes only a column declared INTEGER its row id.
RowId = BigInteger().with_variant(Integer, "sqlite")


def whole_schema() -> MetaData:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return metadata
