import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mobius.errors import MobiusError
from mobius.store.schema import whole_schema


def test_the_migrations_build_the_schema_that_the_code_expects(database):
    schema = whole_schema()
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in schema.tables}
    with database.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx, opts=ours), schema) == []


def test_a_database_from_a_newer_version_is_refused(database):
    with database.write() as tx:
        tx.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(MobiusError, match="newer Mobius"):
        database.migrate()
