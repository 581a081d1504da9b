"""The fields of one round of history (docs/history.md), and its conversion to a record."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, get_args

from domain.events import Action, Chooser, RoundSeeded, UnknownKind
from domain.money import Currency
from domain.rounds.record import MAX_PLAYERS, BoxRecord, Decision, RoundRecord, Status, Unknown
from domain.rules import Ruleset
from domain.streams import DEFAULT_SOURCE
from domain.tags import NO_TAGS, Tags
from importers.files.json_file import REASON_KEY
from importers.history.boxes import BoxReader, read_box_without_player
from importers.history.fast_load import Data, FastSchema
from importers.history.stray_money import require_no_stray_money
from importers.history.tags import TagReader
from importers.parsing import fields
from importers.parsing.amounts import Mark
from importers.parsing.play import read_action, read_card
from importers.parsing.times import TimeReader
from importers.parsing.unknown import kept_words, read_word

# Far above any legal round, so that an illegal one is still read and judged.
MAX_BOXES = MAX_PLAYERS  # A shared hand has a box for each.
MAX_BOX_NUMBER = 999_999
MAX_HANDS = 16
MAX_CARDS = 64
MAX_OTHER_BETS = 16
MAX_REASON_LENGTH = 1000
MAX_NONCE = 10**18 - 1

_PLAIN_DECISIONS = {action: Decision(action) for action in get_args(Action)}


class RecordAndSeed(NamedTuple):
    record: RoundRecord
    server_seed: str | None  # If the round reveals it.


class RoundSchema:
    """Reads one round at a time. `warn` is told of whatever is ignored."""

    def __init__(
        self,
        warn: Callable[[str], None],
        times: TimeReader,
        mark: Mark | None,
        currency: str | None = None,
        tags: Tags = NO_TAGS,
    ) -> None:
        self._tags = TagReader(tags, warn)
        self._warn = warn
        self._mark = mark
        self._currency = currency  # For a round that names none.
        optional: Data = {"load_default": None}
        amount = fields.Value  # Left as it is written, until the box's currency is known.
        self._decision = self._object(
            "an action",
            action=fields.Part(read_action, required=True),
            at=fields.Part(times.read, **optional),
            by=fields.Choice(get_args(Chooser), **optional),
        )
        hand = self._object(
            "a hand",
            cards=fields.Items(read_card, MAX_CARDS, required=True),
            actions=fields.Items(self._read_decision, MAX_CARDS, **optional),
            stake=amount(**optional),
            paid=amount(**optional),
        )
        side_bet = self._object("a side bet", stake=amount(**optional), paid=amount(**optional))
        hand_behind = self._object("a hand", stake=amount(**optional), paid=amount(**optional))
        unknown_word = self._object(
            "an unknown word",
            what=fields.Choice(get_args(UnknownKind), required=True),
            word=fields.Part(read_word, required=True),
        )
        self._unknown_words = fields.Items(unknown_word, sys.maxsize)  # The surplus is dropped.
        other_bet = self._object(
            "a side bet",
            name=fields.Text(required=True),
            stake=amount(required=True),
            paid=amount(**optional),
        )
        behind = self._object(
            "a bet behind",
            player=fields.Text(required=True),
            bet=amount(**optional),
            currency=fields.CurrencyCode(**optional),
            currency_digits=fields.CurrencyDigits(**optional),
            hands=fields.Items(hand_behind, MAX_HANDS, least=1, required=True),
            insurance=fields.Part(side_bet, **optional),
            other_bets=fields.Items(other_bet, MAX_OTHER_BETS, **optional),
            paid=amount(**optional),
            paid_includes_insurance=fields.Flag(**optional),
            unknown=fields.Part(self._read_unknown, **optional),
            tags=fields.Value(**optional),
        )
        box = self._object(
            "a box",
            box=fields.WholeNumber(1, MAX_BOX_NUMBER, required=True),
            player=fields.Text(**optional),
            bet=amount(**optional),
            staked=amount(**optional),
            stakes_derived=fields.Flag(**optional),
            currency=fields.CurrencyCode(**optional),
            currency_digits=fields.CurrencyDigits(**optional),
            hands=fields.Items(hand, MAX_HANDS, least=1, required=True),
            pairs=fields.Part(side_bet, **optional),
            insurance=fields.Part(side_bet, **optional),
            insurance_declined=fields.Flag(**optional),
            other_bets=fields.Items(other_bet, MAX_OTHER_BETS, **optional),
            paid=amount(**optional),
            paid_includes_insurance=fields.Flag(**optional),
            behind=fields.Items(behind, MAX_PLAYERS, **optional),
            unknown=fields.Part(self._read_unknown, **optional),
            tags=fields.Value(**optional),
        )
        self._seeds = self._object(
            "the seeds",
            scheme=fields.Text(required=True),
            commitment=fields.Part(fields.read_commitment, required=True),
            client_seed=fields.Part(fields.read_exact_text, required=True),
            nonce=fields.WholeNumber(0, MAX_NONCE, required=True),
            server_seed=fields.Part(fields.read_exact_text, **optional),
        )
        self._round = self._object(
            "a round",
            read_elsewhere=("ruleset", "rules", REASON_KEY),
            round=fields.Text(required=True),
            source=fields.Source(**optional),
            time=fields.Part(times.read, **optional),
            table=fields.Text(**optional),
            shoe=fields.Text(**optional),
            currency=fields.CurrencyCode(**optional),
            currency_digits=fields.CurrencyDigits(**optional),
            seeds=fields.Part(self._read_seeds, **optional),
            status=fields.Choice(get_args(Status), **optional),
            reason=fields.Text(MAX_REASON_LENGTH, **optional),
            dealer_looked=fields.Flag(**optional),
            partial=fields.Flag(**optional),
            unknown=fields.Part(self._read_unknown, **optional),
            tags=fields.Value(**optional),
            dealer=fields.Items(read_card, MAX_CARDS, required=True),
            boxes=fields.Items(box, MAX_BOXES, least=1, required=True),
        )

    def _object(
        self, what: str, /, read_elsewhere: Sequence[str] = (), **its_fields: fields.Value
    ) -> Callable[[Any], Data]:
        return FastSchema(what, its_fields, self._warn, read_elsewhere).load

    def _read_decision(self, value: Any) -> Decision:
        if not isinstance(value, dict):
            return _PLAIN_DECISIONS[read_action(value)]
        data = self._decision(value)
        return Decision(data["action"], data["at"], data["by"])

    def _read_unknown(self, value: Any) -> tuple[Unknown, ...]:
        return kept_words(self._unknown_words.read(value), self._warn)

    def _read_seeds(self, value: Any) -> Data | None:
        if isinstance(value, dict) and "scheme" in value:
            return self._seeds(value)
        self._warn("`seeds` is ignored, since it names no `scheme`")
        return None

    def load(self, value: Any, rules_for: Callable[[RoundRecord], Ruleset]) -> RecordAndSeed:
        """Read one round from its parsed JSON. Raises ValidationError.

        `rules_for` is asked only where stakes have to be worked out.
        """
        data = self._round(value)
        data["currency"] = data["currency"] or self._currency
        require_no_stray_money(data)
        status: Status = data["status"] or "settled"
        if status == "void" and not data["reason"]:
            raise fields.error_at("reason", "is missing, and a void round needs one")
        if status == "open" and data["partial"]:
            cause = "is only for a round that has ended: send an open round whole"
            raise fields.error_at("partial", cause)
        if status != "void" and data["reason"]:
            self._warn("a reason is ignored on a round that is not void")
        record = RoundRecord(
            round=data["round"],
            source=data["source"] or DEFAULT_SOURCE,
            boxes=[],
            dealer=data["dealer"],
            status=status,
            reason=data["reason"] if status == "void" else None,
            time=data["time"],
            table=data["table"],
            shoe=data["shoe"],
            dealer_looked=data["dealer_looked"] if status == "void" else None,
            is_partial=bool(data["partial"]),
            unknown=data["unknown"] or (),
            tags=self._tags.by_player(data),
        )
        rules = partial(rules_for, record)
        boxes: dict[int, BoxRecord] = {}
        for index, box in enumerate(data["boxes"]):
            path = f"boxes[{index}]"
            if box["box"] in boxes:
                raise fields.error_at(f"{path}.box", f"box {box['box']} is listed twice")
            boxes[box["box"]] = self._read_box(box, data, path, rules)
        record.boxes = [boxes[number] for number in sorted(boxes)]
        if (players := record.player_count) > MAX_PLAYERS:
            raise fields.error_at("boxes", f"has {players} players, and the limit is {MAX_PLAYERS}")
        if (seeds := data["seeds"]) is None:
            return RecordAndSeed(record, server_seed=None)
        record.seeds = RoundSeeded(
            scheme=seeds["scheme"].lower(),
            commitment=seeds["commitment"],
            client_seed=seeds["client_seed"],
            nonce=seeds["nonce"],
        )
        return RecordAndSeed(record, seeds["server_seed"])

    def _read_box(
        self, data: Data, loaded_round: Data, path: str, rules: Callable[[], Ruleset]
    ) -> BoxRecord:
        def reader_for(bettor: Data, its_path: str) -> BoxReader:
            currency = _currency_of(bettor, loaded_round, its_path)
            is_open = loaded_round["status"] == "open"
            is_understood = not (loaded_round["unknown"] or data["unknown"])
            return BoxReader(currency, self._mark, is_open, rules if is_understood else None)

        if data["staked"] is not None and data["bet"] is not None:
            self._warn("`staked` is ignored on a box that has its `bet`")
            data["staked"] = None
        if data["player"] is None:
            box = read_box_without_player(data, path)
        else:
            box = reader_for(data, path).read(data, path)
        behind: dict[str, BoxRecord] = {}
        for index, bet in enumerate(data["behind"] or ()):
            its_path, player = f"{path}.behind[{index}]", bet["player"]
            if player in behind:
                cause = f"{fields.quoted(player)} is listed twice behind this box"
                raise fields.error_at(f"{its_path}.player", cause)
            behind[player] = reader_for(bet, its_path).read_behind(bet, box, its_path)
        if behind:
            box.behind = [behind[player] for player in sorted(behind)]
        return box


def _currency_of(box: Data, loaded_round: Data, path: str) -> Currency:
    """Return the box's own currency, or else its round's."""
    code, digits = box["currency"] or loaded_round["currency"], box["currency_digits"]
    if code is None:
        raise fields.error_at("currency", "is missing")
    if digits is None and loaded_round["currency"] in (code, None):
        digits = loaded_round["currency_digits"]
    try:
        return fields.currency_for(code, digits)
    except ValueError as error:
        blamed = f"{path}.currency" if box["currency"] else "currency"
        raise fields.error_at(blamed, str(error)) from None
