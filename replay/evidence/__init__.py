"""Check evidence and proofs without the journal."""
