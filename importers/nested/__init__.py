"""Read any supplier's nested JSON or XML, by the paths in a mapping (docs/mappings.md)."""
