"""Simulated players, and the demo that they fill."""
