"""Schema, migrations, transactions and wake-ups: the only place that knows SQLite from PostgreSQL."""
