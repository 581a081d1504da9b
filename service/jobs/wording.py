"""Reword, for someone in a browser, messages that were written for the command line."""

import re

_LABELS = {
    "ruleset": "Rules",
    "source": "Source",
    "timezone": "Time zone of the file",
    "decimal-mark": "Decimal mark",
    "date-order": "Date order",
    "encoding": "Encoding",
    "currency": "Currency",
    "game": "Games",
}

# Applied in this order. An option that they leave in the text is then replaced by its label.
_PHRASES = {
    r"pass (its file|them) with --ruleset": r"upload \1 under “More options”",
    r"\ba --mapping\b|--mapping(?: FILE)?": "a mapping",
    r'--game ""': "a comma at the end of --game",
    r"with (--[a-z-]+) (\S+) or \1 ": r"by setting \1 to \2 or ",
    r"\bpass (?=(another )?--)": "set ",
    r"\bPass (?=--)": "Set ",
}
_OPTION = re.compile(f"--({'|'.join(_LABELS)})\\b")
_LISTING_HINT = re.compile(r" `cutcard [a-z ]+` lists [a-z ]+\.")


def for_the_upload_form(message: str) -> str:
    """Return the message with the options of `import` named as the form's fields are."""
    for pattern, replacement in _PHRASES.items():
        message = re.sub(pattern, replacement, message)
    return _OPTION.sub(lambda option: f"“{_LABELS[option[1]]}”", message)


def for_a_page(message: str) -> str:
    """Drop a message's hints at commands that list things, and say who can run any other."""
    message = _LISTING_HINT.sub("", message)
    if "`cutcard " not in message:
        return message
    return "Pass this on to whoever runs the server: " + re.sub("`(.*?)`", r"“\1”", message)
