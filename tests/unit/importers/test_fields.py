"""Where our fields differ on purpose from marshmallow's own."""

from decimal import Decimal

import pytest
from marshmallow import ValidationError

from importers.parsing import fields

BOX = fields.WholeNumber(1, 99)
STATUS = fields.Choice(["open", "void"])
AMOUNT = fields.Part(fields.read_decimal)


def problems(field, value):
    with pytest.raises(ValidationError) as caught:
        field.deserialize(value)
    return list(fields.problems(caught.value.messages))


@pytest.mark.parametrize("value", [7, "7", " 7.0 ", Decimal("7.00")])
def test_a_whole_number_may_be_text_or_a_cell_of_a_spreadsheet(value):
    assert BOX.deserialize(value) == 7


@pytest.mark.parametrize("value", [Decimal("1.5"), "1_0", "٣", True, 0, 100])
def test_a_whole_number_is_never_rounded_or_guessed(value):
    cause = f"must be a whole number from 1 to 99, not {fields.quoted(value)}"
    assert problems(BOX, value) == [("", cause)]


@pytest.mark.parametrize("value", [1, 0, Decimal("1.0"), "true"])
def test_no_number_or_text_is_a_flag(value):
    assert "must be true or false" in problems(fields.Flag(), value)[0][1]


@pytest.mark.parametrize("value", ["1_000", "٣", 1.1, Decimal("NaN")])
def test_an_amount_is_never_guessed_or_taken_from_a_float(value):
    assert "is not an amount" in problems(AMOUNT, value)[0][1]


def test_an_id_has_one_form_and_can_be_stored():
    text = fields.Text()
    assert [text.deserialize(value) for value in (7, " Zoe\u0308 ")] == ["7", "Zo\u00eb"]
    assert problems(text, "\ud800") == [("", "holds a character that is not valid text")]


def test_a_choice_is_read_in_any_case_and_a_wrong_one_is_quoted_as_json_and_cut_short():
    assert STATUS.deserialize(" Void ") == "void"
    assert problems(STATUS, True) == [("", "must be one of open, void, not true")]
    assert len(problems(STATUS, "x" * 9999)[0][1]) < 100


def test_a_list_gets_one_message_however_many_items_are_wrong():
    amounts = fields.Items(fields.read_decimal, 3)
    assert problems(amounts, ["x"] * 4) == [("", "has 4 items, and the limit is 3")]
    assert problems(amounts, [1, "x", "y"]) == [("[1]", "'x' is not an amount such as 12.50")]


def test_empty_text_leaves_an_optional_field_out():
    assert fields.WholeNumber(1, 99, load_default=None).deserialize("") is None
    assert problems(fields.Text(required=True), "") == [("", "is empty")]
