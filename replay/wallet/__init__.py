"""Reconcile a round with the wallet's statement. Start reading at `reconcile`."""
