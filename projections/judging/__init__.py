"""Work out which rounds to judge, and gather what the referee needs for each."""
