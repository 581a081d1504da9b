"""Report a background job's progress to progress.js."""

from flask import Response, jsonify

from service.jobs.jobs import State


def progress_reply(state: State | None) -> Response:
    return jsonify(
        running=bool(state and state.status == "running"), percent=state.percent if state else 0
    )
