"""Where the views are kept."""
