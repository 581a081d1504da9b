"""The two ways to be disappointed in a proof. Messages are clauses, for the caller to finish."""


class MalformedError(Exception):
    """It cannot be read, so nothing was checked."""


class ProofError(Exception):
    """It was checked, and does not hold."""
