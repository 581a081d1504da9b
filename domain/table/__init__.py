"""The built-in table. The referee must never import from here."""
