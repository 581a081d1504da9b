"""Reconcile a round with the wallet's statement."""
