"""Mappings: TOML files in which a user describes a supplier's sheets, JSON or XML."""
