"""Errors whose message is written for the person who ran the command."""


class CutcardError(Exception):
    """The input or the call is wrong. The message names the cause."""


class UnknownError(CutcardError):
    """Nothing has that id or name."""


class InputError(CutcardError):
    """What was typed or sent cannot be used. Nothing has changed."""


class UnavailableError(CutcardError):
    """A database is locked, full or out of reach. What it holds may still be sound."""


class DamagedJournalError(CutcardError):
    """What is stored cannot have been written by this release."""


class BrokenSealError(DamagedJournalError):
    """What is stored is not what the journal's key has signed."""


class UnsignedHeadError(BrokenSealError):
    """The journal's head has no valid signature by the key that it was checked with."""


class DamagedViewsError(CutcardError):
    """The views hold something that no projection writes. The journal may still be sound."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The views are damaged: {cause}. `cutcard rebuild` derives them again.")


class RefusedError(InputError):
    """An action at the table, the cashier or in casework breaks a rule. Nothing has changed."""

    def __init__(self, move: str, rule: str, reason: str) -> None:
        super().__init__(f"Cannot {move}: {reason}.")
        self.move = move
        self.rule = rule
