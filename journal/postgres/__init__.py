"""The journal and the private store on PostgreSQL. Importing these needs the `postgres` extra."""
