"""The checker: one HTML file that checks a round's evidence in a browser (docs/checker.md).

Its scripts are in `static`. They repeat what `proofs`, `replay.evidence`, `replay.shuffles` and
`domain.rounds` do, and `tests/browser/test_checker.py` holds the two to the same answers.
"""

import json
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from proofs.encoding import to_base64
from service.core.release import this_release
from service.integrity.checker.declarations import declared_for_the_script

CHECKER_FILE_NAME = "cutcard-checker.html"

# They become one script, in which each may use the names of those before it.
_SCRIPTS = "reading proofs fold parts versions evidence shuffles rules drawing page"


@cache
def checker_page() -> str:
    """Return the whole file, which is the same every time in one release."""
    template = Environment(undefined=StrictUndefined).from_string(_source("page.html"))
    return template.render(
        policy=checker_policy(),
        style=_source("style.css"),
        script=_script(),
        release=this_release(),
        file_name=CHECKER_FILE_NAME,
    )


@cache
def checker_policy() -> str:
    """Return the content security policy, which allows its own script and style and no request."""
    script, style = (
        to_base64(sha256(text.encode()).digest()) for text in (_script(), _source("style.css"))
    )
    return (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _script() -> str:
    declared = json.dumps(declared_for_the_script(), separators=(",", ":")).replace("<", "\\u003c")
    sources = (_source(f"{name}.js") for name in _SCRIPTS.split())
    return "\n".join([f"const DECLARED = {declared};\n", *sources])


def _source(name: str) -> str:
    return (files(__name__) / "static" / name).read_text("utf-8")
