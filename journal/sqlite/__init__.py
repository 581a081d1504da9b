"""The journal and the private store as files in the home."""
