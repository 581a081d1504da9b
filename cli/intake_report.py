"""What `import` says of its files: how they were read, and what they added."""

from pathlib import Path

from cli.output import counted, say, say_table, say_wrapped
from domain.record import BoxRecord
from domain.times import time_in_words
from importers.reading import Reading, ReadRound
from service.importing import Imported, Importer
from service.previewing import Preview


def say_counts(importer: Importer, home: Path, dry_run: bool) -> None:
    for file in importer.files:
        counts, reading = file.counts, file.reading
        noun = "round" if reading.holds == "rounds" else "wallet row"
        name = f"{reading.name}: " if importer.files[1:] else ""
        skipped = f" Skipped {counted(counts.skipped, 'row')}." if counts.skipped else ""
        say_wrapped(
            f"{name}{'Would record' if dry_run else 'Recorded'} {counted(counts.recorded, noun)} "
            f"in {home}, with {counted(counts.duplicates, 'duplicate')}, "
            f"{counted(counts.conflicts, 'conflict')} and {counts.rejected:,} rejected.{skipped}"
        )
        if file.id and not dry_run:
            say(f"This is import {file.id}.")
        if reading.holds == "transactions":
            _say_coverage(file)
    if dry_run:
        say("This was a dry run, and nothing was recorded.", bold=True)


def _say_coverage(file: Imported) -> None:
    for source, (start, end) in file.reading.covers.items():
        say_wrapped(
            f"It covers the source {source} from {time_in_words(start)} to {time_in_words(end)}."
        )
    if not file.reading.covers:
        say_wrapped("It covers no time, so no round is found to be missing from it.")


def say_preview(reading: Reading, preview: Preview) -> None:
    say(reading.name, bold=True)
    facts = reading.read_as | {"sha256": reading.sha256}
    if preview.span:
        facts["times"] = " to ".join(map(time_in_words, preview.span))
    for name, words in facts.items():
        say_wrapped(words, f"  {name:12}  ")
    if preview.first:
        say()
        say("It begins", bold=True)
    for item in preview.first:
        if isinstance(item, ReadRound):
            _say_round(item)
            continue
        row = item.transaction
        amount = f"{row.currency.format(row.amount)} {row.currency.code}"
        of_round = f", in round {row.round}" if row.round else ""
        say_wrapped(
            f"{row.type} {row.id} of {amount} by {row.player} at {time_in_words(row.at)}{of_round}",
            f"  {item.place}: ",
        )
    if preview.rows:
        say()
        say("In all", bold=True)
        rows = [
            (
                type_,
                counted(n, "row"),
                currency.format(preview.totals[type_, currency]),
                currency.code,
            )
            for (type_, currency), n in sorted(preview.rows.items())
        ]
        say_table(rows, "<>><")
    say()


def _say_round(read: ReadRound) -> None:
    record = read.record
    facts = (
        f"round {record.source}/{record.round}",
        time_in_words(record.time) if record.time else None,
        record.table and f"table {record.table}",
        read.rules.name,
        record.status,
        f"dealer {' '.join(record.dealer_shown)}",
    )
    say_wrapped(", ".join(filter(None, facts)), f"  {read.place}: ")
    for box in record.boxes:
        say_wrapped("; ".join(_bets_in_words(box)), f"    box {box.number}, {box.player}: ")


def _bets_in_words(box: BoxRecord) -> list[str]:
    def money(stake: int, paid: int | None) -> str:
        came_back = "" if paid is None else f", paid {box.currency.format(paid)}"
        return f"stake {box.currency.format(stake)} {box.currency.code}{came_back}"

    words = []
    for hand in box.hands:
        actions = " ".join(decision.action for decision in hand.decisions or ())
        words.append(
            f"{' '.join(hand.cards)}{actions and f' ({actions})'} {money(hand.stake, hand.paid)}"
        )
    if box.paid is not None:
        words.append(f"paid {box.currency.format(box.paid)} in all")
    bets = [
        ("pairs", box.pairs),
        ("insurance", box.insurance),
        *((x.name, x) for x in box.other_bets),
    ]
    return words + [f"{name} {money(bet.stake, bet.paid)}" for name, bet in bets if bet]
