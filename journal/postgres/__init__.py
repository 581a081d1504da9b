"""The journal on PostgreSQL, and the pool that all stores share. They need the `postgres` extra."""
