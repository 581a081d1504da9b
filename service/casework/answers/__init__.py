"""Compose the answer to a dispute: each round as it concerns one player, and nobody else."""
