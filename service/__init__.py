"""The use cases, written once for the command line and the web."""
