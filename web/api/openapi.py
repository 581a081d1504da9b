"""Register the API's routes, with their OpenAPI description and the page that shows it."""

from functools import cache
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask, Response, json, render_template, send_from_directory
from flask_smorest import Api

from web.api import posting, reading, schemas
from web.requests.access import API_PREFIX, needs

_BLUEPRINTS = [posting.routes, reading.routes]
_SWAGGER_UI = str(files("flask_swagger_ui") / "dist")


class _Api(Api):  # type: ignore[misc]
    ERROR_SCHEMA = schemas.Error


@cache
def _description() -> dict[str, Any]:
    """Describe the API. It takes as long as the rest of `create_app`, and is seldom asked for."""
    app = Flask(__name__)
    app.config.update(API_TITLE="Cutcard", API_VERSION="1", OPENAPI_VERSION="3.0.3")
    api = _Api(app, spec_kwargs={"security": [{"token": []}]})
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for blueprint in _BLUEPRINTS:
        api.register_blueprint(blueprint)
    return dict(api.spec.to_dict())


def register(app: Flask) -> list[Blueprint]:
    """Add the API to the application, and return its blueprints."""
    for blueprint in _BLUEPRINTS:
        app.register_blueprint(blueprint)

    @app.get(f"{API_PREFIX}/openapi.json")
    @needs("read")
    def openapi() -> Response:
        return Response(json.dumps(_description()), mimetype="application/json")

    @app.get("/api")
    @needs("viewer")
    def api_manual() -> str:
        return render_template("api.html")

    @app.get("/api/swagger-ui<any('.css', '-bundle.js'):ending>")
    @needs("viewer")
    def swagger_ui(ending: str) -> Response:
        return send_from_directory(_SWAGGER_UI, f"swagger-ui{ending}")

    return _BLUEPRINTS
