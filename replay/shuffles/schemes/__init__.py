"""One module for each scheme. Each has a `SCHEME`, by which it is found."""
