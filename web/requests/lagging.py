"""Keep pages up, under a notice that they are behind, while a large correction is projected.

Downloads, reports, the answer to a dispute and the API would lose the notice, so they wait for the
views. So do forms, and the pages of an import and of an adjustment.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from flask import Flask, current_app, g, request

from domain.errors import UnknownError
from service.core.home import Home
from service.ops.background_views import BackgroundCatchUp
from web.requests.context import home


def set_up(app: Flask, served: Home) -> None:
    app.extensions["cutcard-catch-up"] = BackgroundCatchUp(served)


def may_lag(view: Callable[..., Any]) -> Callable[..., Any]:
    """Let a page be drawn from views that are behind the journal."""

    @wraps(view)
    def lagging_view(**arguments: Any) -> Any:
        catch_up: BackgroundCatchUp = current_app.extensions["cutcard-catch-up"]
        g.lag_events = catch_up.lag_events() if request.method == "GET" else 0
        if g.lag_events:
            # What the views do not know yet may well be in the journal, so that has to wait.
            with home().views.lagging(), suppress(UnknownError):
                return view(**arguments)
            g.lag_events = 0
        return view(**arguments)

    return lagging_view
