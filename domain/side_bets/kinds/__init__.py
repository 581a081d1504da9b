"""One module for each kind of side bet. Each has a `KIND`, by which it is found."""
