"""The readers that walk JSON and XML, fuzzed against whole-file parsers."""

import io
import json
from contextlib import suppress
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from importers.files import json_stream, xml_stream
from importers.files.path_search import PathNotFoundError, PathSearch
from importers.files.spool import Copy, UnreadableFileError
from importers.files.text import Text

LIMIT = 300  # In place of millions of characters, so that small files are read in many parts.

KEYS = st.sampled_from(["a", "b", "c", 'a"', "é"])
TEXT = st.text('[]{}",:\\ \nxé', max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | TEXT,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=30,
)
PATHS = st.lists(KEYS, max_size=2)
DAMAGE = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 3), st.binary(max_size=2) | TEXT.map(str.encode)),
    min_size=1,
    max_size=3,
)


@pytest.fixture(autouse=True, scope="module")
def _small_limit():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "MAX_LINE_LENGTH", LIMIT)
        patch.setattr(xml_stream, "MAX_ROUND_LENGTH", LIMIT)
        patch.setattr(xml_stream, "_CHUNK_BYTES", 16)
        yield


def copy_of(content):
    return Copy("file", io.BytesIO(content), len(content), "", False)


def json_pieces(content, path):
    with suppress(PathNotFoundError):
        return list(
            json_stream.values_at(Text(copy_of(content), None), PathSearch(path), 2 * LIMIT)
        )
    return []


def xml_pieces(content, path):
    with suppress(PathNotFoundError):
        return list(xml_stream.elements_at(copy_of(content), None, PathSearch(path)))
    return []


def at_path(value, path, is_top=True):
    if not path:
        return value if isinstance(value, list) else [value] * (value is not None or is_top)
    if isinstance(value, list):
        return [found for item in value for found in at_path(item, path, False)]
    is_there = isinstance(value, dict) and path[0] in value
    return at_path(value[path[0]], path[1:], False) if is_there else []


def damaged(content, damage):
    for place, removed, added in damage:
        at = place % (len(content) + 1)
        content = content[:at] + added + content[at + removed :]
    return content


@settings(max_examples=200)
@given(VALUES, PATHS, st.sampled_from([None, 1]), st.booleans())
def test_json_gives_what_a_whole_file_parser_finds_at_the_path(value, path, indent, is_ascii):
    content = json.dumps(value, indent=indent, ensure_ascii=is_ascii)
    pieces, wanted = json_pieces(content.encode(), path), at_path(value, path)
    if pieces and pieces[-1].problem:
        assert ("longer than the limit" in pieces.pop().problem, len(content) > LIMIT) == (
            True,
            True,
        )
        wanted = wanted[: len(pieces)]
    assert [json.loads(piece.text) for piece in pieces] == wanted
    lines = content.split("\n")
    assert all(piece.text.split("\n")[0] in lines[piece.place.line - 1] for piece in pieces)


@settings(max_examples=200)
@given(VALUES, PATHS, DAMAGE)
def test_damaged_json_ends_in_pieces_and_never_in_a_crash(value, path, damage):
    content = damaged(json.dumps({"a": value}).encode(), damage)
    with suppress(UnreadableFileError):
        assert len(json_pieces(content, path)) <= len(content) + 1


def test_json_that_is_cut_off_anywhere_is_reported():
    content = json.dumps({"b": [{"c": "x" * 200}] * 3, "a": [{"n": 1}, {"n": 2}], "z": 12}).encode()
    assert [piece.problem for piece in json_pieces(content, ["a"])] == [None, None]
    for end in range(1, len(content)):
        assert json_pieces(content[:end], ["a"])[-1].problem, end


def test_what_is_skipped_may_be_of_any_size_but_not_of_any_depth():
    wide = json.dumps({"b": {"c": [list(range(200))] * 5}, "a": 1}).encode()
    assert [piece.text for piece in json_pieces(wide, ["a"])] == ["1"]
    assert "nested too deeply" in json_pieces(b"[" * 5000, ["a"])[-1].problem
    assert "nested too deeply" in xml_pieces(b"<a>" * 5000, ["a", "b"])[-1].problem


@pytest.mark.parametrize("inner", ["<b>{}</b>", "<c>{}</c>", '<c x="{}"/>', "<!--{}-->"])
def test_xml_does_not_gather_an_endless_element(inner):
    content = f"<a>{inner.format('x' * 2 * LIMIT)}</a>".encode()
    assert "longer than the limit" in xml_pieces(content, ["a", "b"])[-1].problem


NAMES = st.sampled_from("abc")
ELEMENTS = st.recursive(
    st.text("x<&é", max_size=3),
    lambda inner: st.dictionaries(
        NAMES, inner | st.lists(inner, min_size=2, max_size=3), min_size=1
    ),
    max_leaves=8,
)


def as_xml(value, name):
    if isinstance(value, list):
        return "".join(as_xml(item, name) for item in value)
    inner = (
        escape(value) if isinstance(value, str) else "".join(as_xml(x, k) for k, x in value.items())
    )
    return f"<{name}>{inner}</{name}>"


@settings(max_examples=200)
@given(ELEMENTS, st.lists(NAMES, max_size=2))
def test_xml_gives_what_the_same_data_would_as_json(value, path):
    pieces = xml_pieces(as_xml(value, "a").encode(), ["a", *path])
    assert [json.loads(piece.text) for piece in pieces] == at_path(value, path)


@settings(max_examples=200)
@given(ELEMENTS, DAMAGE)
def test_damaged_xml_ends_in_pieces_and_never_in_a_crash(value, damage):
    content = damaged(
        b'<?xml version="1.0" encoding="utf-8"?>' + as_xml(value, "a").encode(), damage
    )
    assert all(
        piece.problem or json.loads(piece.text) is not None for piece in xml_pieces(content, ["a"])
    )
