"""What staff have recorded about incidents, and the write-offs that they have proposed."""
