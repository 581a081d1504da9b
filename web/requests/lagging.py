"""Keep pages up, under a notice that they are behind, while a large correction is worked in.

Downloads, reports, the answer to a dispute and the API would lose the notice, so they wait. So do
forms, and the pages of an import and of an adjustment.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

from flask import Flask, g, request

from domain.errors import UnknownError
from service.core.home import Home
from service.ops.background_views import BackgroundCatchUp

_MAY_LAG = (
    "activity.page",
    "adjustments.page",
    "disputes.one",
    "disputes.page",
    "fairness.one",
    "fairness.page",
    "imports.page",
    "incidents.one",
    "incidents.page",
    "overview.page",
    "players.page",
    "replay.page",
    "rounds.page",
)


def set_up(app: Flask, home: Home) -> None:
    """Call this once the pages are registered."""
    catch_up = BackgroundCatchUp(home)

    def letting_it_lag(view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def page(**arguments: Any) -> Any:
            g.lag_events = catch_up.lag_events() if request.method == "GET" else 0
            if g.lag_events:
                # What the views do not know yet may well be in the journal, so that has to wait.
                with home.views.lagging(), suppress(UnknownError):
                    return view(**arguments)
                g.lag_events = 0
            return view(**arguments)

        return page

    for endpoint in _MAY_LAG:
        app.view_functions[endpoint] = letting_it_lag(app.view_functions[endpoint])
