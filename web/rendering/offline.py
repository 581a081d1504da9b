"""Render pages that go into a zip, and so must open from disk with no server and no script."""

from base64 import b64encode
from functools import cache
from importlib.resources import files
from typing import Any

from flask import g, render_template, url_for

from service.core.home import now
from service.core.release import this_release
from service.core.settings import operator_in
from web.rendering.cards import card_svg
from web.requests.context import home


def render_offline(template: str, /, **values: Any) -> str:
    """Render a template that extends `offline.html`."""
    g.is_offline = True  # The macros that draw cards see no template's values.
    try:
        return render_template(
            template,
            styles=_styles(),
            operator=operator_in(home().journal),
            made_at=now(),
            release=this_release(),
            **values,
        )
    finally:
        g.is_offline = False


def card_image(card: str) -> str:
    """Return the address of a card's picture. In an offline page, that holds the picture."""
    if g.get("is_offline"):
        return f"data:image/svg+xml;base64,{b64encode(card_svg(card).encode()).decode()}"
    return url_for("replay.card", card=card)


@cache
def _styles() -> str:
    return (files("web") / "static" / "cutcard.css").read_text("utf-8")
