"""Print what `import` did with its files: how they were read, and what they added."""

from pathlib import Path

from cli.printing.output import say, say_table, say_wrapped
from domain.words import counted
from importers.reading import Reading
from service.imports.importer import Importer
from service.imports.preview import NOUNS, Preview, coverage_in_words


def say_counts(importer: Importer, home_path: Path, dry_run: bool) -> None:
    """Print how much each file added, and how much of it was repeated or rejected."""
    verb = "Would record" if dry_run else "Recorded"
    for file in importer.files:
        counts, reading = file.counts, file.reading
        noun = NOUNS[reading.holds]
        name = f"{reading.name}: " if len(importer.files) > 1 else ""
        skipped = f" Skipped {counted(counts.skipped, 'row')}." if counts.skipped else ""
        say_wrapped(
            f"{name}{verb} {counted(counts.recorded, noun)} "
            f"in {home_path}, with {counted(counts.duplicates, 'duplicate')}, "
            f"{counted(counts.conflicts, 'conflict')} and {counts.rejected:,} rejected.{skipped}"
        )
        if file.new_seeds:
            say(f"It reveals {counted(file.new_seeds, 'new seed')}.")
        if file.id and not dry_run:
            say(f"This is import {file.id}.")
        for sentence in coverage_in_words(reading):
            say_wrapped(sentence)
    if seed_file := importer.seed_file:
        as_import = f", as import {seed_file.id}" if seed_file.id and not dry_run else ""
        seeds = counted(seed_file.new_seeds, "new seed")
        say_wrapped(f"{verb} {seeds} from {seed_file.reading.name}{as_import}.")
    if dry_run:
        say("This was a dry run, and nothing was recorded.", bold=True)


def say_preview(reading: Reading, preview: Preview) -> None:
    """Print how a dry run read a file, with its first rows and its totals."""
    say(reading.name, bold=True)
    for name, words in preview.facts().items():
        say_wrapped(words, f"  {name:12}  ")
    if preview.first_items:
        say()
        say("It begins", bold=True)
    for lead, words in preview.describe_first_items():
        say_wrapped(words, f"  {lead}: ")
    if rows := preview.totals_table():
        say()
        say("In all", bold=True)
        say_table(rows, "<>><")
    say()
