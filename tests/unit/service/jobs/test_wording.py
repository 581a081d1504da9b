"""Messages written for the command line are reworded for the pages."""

import pytest

from service.jobs.wording import for_a_page, for_the_upload_form


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("a.csv names no rules, so pass --ruleset.", "a.csv names no rules, so set “Rules”."),
        ("or pass its file with --ruleset", "or upload its file under “More options”"),
        ("--mapping FILE renames columns", "a mapping renames columns"),
        (
            "say which with --date-order dmy or --date-order mdy",
            "say which by setting “Date order” to dmy or mdy",
        ),
        ('--game "" takes those too', "a comma at the end of “Games” takes those too"),
    ],
)
def test_options_are_named_as_the_form_has_them(written, shown):
    assert for_the_upload_form(written) == shown


def test_a_page_says_who_can_run_a_command():
    assert for_a_page("Unknown user 'x'. `cutcard user list` lists them.") == "Unknown user 'x'."
    assert for_a_page("It is damaged. Run `cutcard rebuild`.") == (
        "Pass this on to whoever runs the server: It is damaged. Run “cutcard rebuild”."
    )
