"""The journal on SQLite, and the SQLite helpers that the other stores share."""
