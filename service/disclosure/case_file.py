"""Gather what a dispute's case file has on each round: the player's copy, and a replay of that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from domain.casework.dispute import Dispute
from domain.errors import InputError
from replay.evidence.check import prove
from replay.evidence.proof_files import write_file
from service.casework.answers.rounds import DisputedRound, rounds_in
from service.core.home import Home
from service.integrity.evidence import TooLargeError, replay_proven
from service.integrity.player_copy import make_player_copy
from service.integrity.trusted_inputs import MAX_PROOF_FILE_BYTES
from service.rounds.on_record import on_record
from service.rounds.replay import Replay

_MAX_ID_IN_A_NAME = 40


class Exhibit(NamedTuple):
    """One disputed round, as the case file's index lists it."""

    round: DisputedRound
    name: str  # Of its files, without their ending.
    why_missing: str | None = None  # If it has no copy and no replay.
    faults_not_in_copy: tuple[str, ...] = ()  # The kinds of finding that only the answer has.


class PlayerCopy(NamedTuple):
    """A player's copy of a round's evidence, with the replay of what it proves."""

    text: str
    replay: Replay


class CaseFile:
    """A dispute's rounds, as its answer gives them today."""

    def __init__(self, home: Home, dispute: Dispute) -> None:
        self._home, self._player = home, dispute.player
        self._start = home.journal.last_position()
        self.rounds = rounds_in(home, dispute)

    def exhibits(self) -> Iterator[tuple[Exhibit, PlayerCopy | None]]:
        """Yield each round with its copy, one at a time since a copy can be large.

        Raises InputError if a round has changed for the player since the answer was read.
        """
        for number, disputed in enumerate(self.rounds, 1):
            plain_id = re.sub("[^A-Za-z0-9]+", "-", disputed.key[1])[:_MAX_ID_IN_A_NAME]
            exhibit = Exhibit(disputed, f"round-{number:02}-{plain_id}".rstrip("-"))
            yield self._with_copy(exhibit)
            self._require_unchanged(disputed)

    def _with_copy(self, exhibit: Exhibit) -> tuple[Exhibit, PlayerCopy | None]:
        disputed = exhibit.round
        if not (disputed.replay and disputed.boxes):
            return exhibit._replace(why_missing=_why_no_copy(disputed.replay)), None
        opened = disputed.replay.opened
        try:
            evidence = make_player_copy(self._home, f"{opened.source}/{opened.round}", self._player)
        except TooLargeError:
            limit = f"{MAX_PROOF_FILE_BYTES // 10**6} MB"
            why = f"Its evidence would be over the limit of {limit}, so it could not be checked."
            return exhibit._replace(why_missing=why), None
        replayed = replay_proven(prove(evidence, self._home.journal.keys.verifier()))
        shown = {finding.kind for finding in replayed.findings}
        lacking = dict.fromkeys(each.kind for each in disputed.findings if each.kind not in shown)
        copy = PlayerCopy(write_file(evidence), replayed)
        return exhibit._replace(faults_not_in_copy=tuple(lacking)), copy

    def _require_unchanged(self, disputed: DisputedRound) -> None:
        journal, ground = self._home.journal, disputed.found.ground
        if journal.last_position() == self._start:
            return
        key = ground.source, ground.round
        then = on_record(journal, key, self._player, self._start)
        if then != on_record(journal, key, self._player):
            raise InputError(
                f"Round {ground.round} changed while the case file was made. Try again."
            )


def _why_no_copy(replayed: Replay | None) -> str:
    if replayed is None:
        return "No play is recorded for it, so there is nothing to replay or to prove."
    if replayed.retraction:
        return "Its record was withdrawn, and a withdrawn record has no evidence."
    return "Its record has no bet of this player's, so there is no copy for them."
