"""Write sheets and wallet statements for tests."""

import csv
import io
import zipfile
from itertools import count
from pathlib import Path

from openpyxl import Workbook

HEADER = (
    "round,time,table,ruleset,currency,dealer,box,player,bet,cards,actions,stake,paid,"
    "insurance_stake,insurance_paid,pairs_stake,pairs_paid"
)
CLEAN = f"""{HEADER}
r-1,2026-03-04T20:15:00Z,t1,five-box,EUR,AS 6H,1,Zoë,1250.00,8S 3D KH,split double,2500.00,5000.00,625.00,0.00,2.00,12.00
r-1,2026-03-04T20:15:00Z,t1,five-box,EUR,AS 6H,1,Zoë,1250.00,8H 9C,stand,1250.00,1250.00,,,,
007,2026-03-14T09:05:30Z,t1,five-box,EUR,TS 8H,1,0042,10.50,TH QD,stand,10.50,21.00,,,,
007,2026-03-14T09:05:30Z,t1,five-box,EUR,TS 8H,2,p-3,10.00,AC KD,,10.00,22.00,,,,
"""
FIRST, SECOND, THIRD, FOURTH = CLEAN.splitlines()[1:]
STATEMENT = "transaction,time,player,type,amount,currency,round"
AMOUNTS = ("bet", "stake", "paid", "insurance_stake", "insurance_paid", "pairs_stake", "pairs_paid")

_numbers = count(1)


def table(text=CLEAN):
    return list(csv.reader(io.StringIO(text)))


def changed(columns, change, rows=None):
    header, *rest = rows or table()
    return [header] + [
        [
            change(cell) if cell and name in columns else cell
            for name, cell in zip(header, row, strict=True)
        ]
        for row in rest
    ]


def as_csv(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def as_xlsx(*sheets, finish=lambda book: None):
    book, file = Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    finish(book)
    book.save(file)
    return file.getvalue()


def saved(content, name=None):
    """With no suffix to go by."""
    content = as_csv(content) if isinstance(content, list) else content
    path = Path(name or f"file-{next(_numbers)}")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def sheet_of(*lines):
    return saved("\n".join([HEADER, *lines]) + "\n")


def import_counts(result):
    return [result.json[name] for name in ("recorded", "duplicates", "conflicts", "rejected")]


def statement(*rows, extra=""):
    """A row is `ID TYPE AMOUNT [ROUND [PLAYER [MINUTE]]]`, then the extra cells; `-` is empty."""
    lines = [STATEMENT + extra]
    for row in rows:
        given = row.split()
        id_, type_, amount, round_, player, minute, *more = (
            given + ["r", "p", "0"][len(given) - 3 :]
        )
        cells = [id_, at(int(minute)), player, type_, amount, "EUR", round_, *more]
        lines.append(",".join("" if cell == "-" else cell for cell in cells))
    return saved("\n".join(lines) + "\n")


def at(minute):
    return f"2026-03-{1 + minute // 1440:02}T{minute // 60 % 24:02}:{minute % 60:02}:00Z"


def repacked(change, part="sheet1", workbook=None):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook or as_xlsx(table()))) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if part in name else old.read(name))
    return packed.getvalue()
