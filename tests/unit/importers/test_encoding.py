"""A misread id is sealed for ever, so no text may be misread in silence."""

import codecs
import io
import subprocess
import sys
import tracemalloc

import pytest

from importers.files.encoding import decode_text, detect_encoding
from importers.files.spool import Copy, UnreadableFileError
from importers.files.text import Text
from tests.support.paths import ROOT

ROWS = "round,player,cards\n" + "r-1,p-1,AS KH\n" * 9
MEGABYTE = 1 << 20
NAMES = {
    "utf-8": "UTF-8",
    "utf-8-sig": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "utf-32": "UTF-32",
    "utf-32-le": "UTF-32LE",
    "utf-32-be": "UTF-32BE",
    "cp1252": "Windows-1252",
}


def text_of(content, declared=None):
    copy = Copy(name="file", file=io.BytesIO(content), size=0, sha256="", was_packed=False)
    return Text(copy, declared)


def problems_by_line(text):
    return {number: cause for number, line in text.lines() if (cause := text.problem_with(line))}


@pytest.mark.parametrize("encoding", NAMES)
@pytest.mark.parametrize("written", [ROWS + "Zoë\n", ROWS + "Zoë", "Zoë,10 €\n"])
def test_each_encoding_of_the_manual_is_detected(encoding, written):
    content = written.encode(encoding)
    assert (text_of(content).encoding, decode_text(content)) == (NAMES[encoding], written)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("title", ["三月报告" * 20, "Отчёт" * 20, "x" + "😀" * 40, "😀" * 40])
def test_a_title_in_another_script_does_not_hide_the_encoding(encoding, title):
    assert decode_text(f"{title}\n{ROWS}".encode(encoding)) == f"{title}\n{ROWS}"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("bytes_before", [3 * MEGABYTE - 1, 3 * MEGABYTE + 500])
def test_an_accent_late_in_a_large_file_is_read(encoding, bytes_before):
    written = (ROWS * 30_000)[:bytes_before] + "ë\n"
    assert decode_text(written.encode(encoding)).endswith(written[-9:])


@pytest.mark.parametrize("rows_between", [0, 20_000])
@pytest.mark.parametrize("sound", ["Zoë\n", "\ufeffZoe\n"])
def test_utf_8_with_one_bad_byte_loses_that_line_and_no_accent(rows_between, sound):
    text = text_of(b"Ren\xe9e\n" + (ROWS * rows_between + sound).encode())
    assert list(text.lines())[-1][1] == sound.removeprefix("\ufeff")
    assert problems_by_line(text) == {
        1: "not UTF-8 text: save the file as UTF-8, or pass --encoding"
    }


def test_a_byte_that_windows_1252_lacks_loses_its_line_alone():
    text = text_of(ROWS.encode() + b"Zo\xeb\n\x81\n")
    assert (text.encoding, list(problems_by_line(text))) == ("Windows-1252", [12])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (ROWS.encode("utf-32")[:-1], "UTF-32"),
        (ROWS.encode("utf-16") + b"\x00\xd8a\x00", "UTF-16"),
        (ROWS.encode("utf-16-be") + b"\xd8\x00\x00a", "UTF-16BE"),
    ],
    ids=["cut off", "marked", "unmarked"],
)
def test_damaged_wide_text_is_refused_by_its_own_name(content, name):
    with pytest.raises(UnreadableFileError, match=f"the {name} text is damaged"):
        text_of(content)


def test_only_a_byte_order_mark_outranks_a_declared_encoding():
    assert decode_text("Łucja".encode("cp1250"), "cp1250") == "Łucja"
    assert text_of("Łucja".encode(), "cp1250").encoding == "cp1250"
    for marked in codecs.BOM_UTF8 + "Łucja".encode(), "Łucja".encode("utf-16"):
        assert decode_text(marked, "cp1250") == "Łucja"


def test_detection_holds_a_few_chunks_of_a_large_file():
    detect_encoding(io.BytesIO(b"Zo\xeb\n"))  # Loads chardet's models.
    file = io.BytesIO((ROWS + "Zoë\n").encode("cp1252") * 200_000)
    tracemalloc.start()
    try:
        assert detect_encoding(file) == "Windows-1252"
        assert tracemalloc.get_traced_memory()[1] < 12 * MEGABYTE < file.tell() / 2
    finally:
        tracemalloc.stop()


def test_utf_8_does_not_wait_for_chardet_to_load():
    script = (
        "import sys; from importers.files.encoding import decode_text; "
        "decode_text(b'Zoe'); decode_text(b'Zo\\xc3\\xab'); sys.exit('chardet' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
