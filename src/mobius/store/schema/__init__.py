"""The tables, a file per owner."""

import importlib
import pkgutil

from sqlalchemy import BigInteger, Integer, MetaData

metadata = MetaData()

# SQLite makes only a column declared INTEGER its row id.
RowId = BigInteger().with_variant(Integer, "sqlite")


def whole_schema() -> MetaData:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    # A partial index names only `sqlite_where`, since naming the other would make every command import its dialect.
    for index in (index for table in metadata.tables.values() for index in table.indexes):
        index.dialect_options["postgresql"]["where"] = index.dialect_options["sqlite"]["where"]
    return metadata
