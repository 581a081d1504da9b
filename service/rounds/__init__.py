"""Read recorded rounds: replay them, list their versions and export them."""
