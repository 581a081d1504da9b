"""Run a home: backups, the move to PostgreSQL, health and metrics."""
