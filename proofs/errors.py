"""The two ways in which a check fails. A message is half a sentence, for the caller to finish."""


class MalformedError(Exception):
    """The input cannot be read, so nothing was checked."""


class ProofError(Exception):
    """The input was read and checked, and its proof or signature is false."""
