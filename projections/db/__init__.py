"""What the projections need of a database, on SQLite and on PostgreSQL."""
