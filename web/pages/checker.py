"""The checker of evidence, which anyone may open or save without signing in."""

from flask import Blueprint, Response

from service.integrity.checker import checker_page, checker_policy
from web.requests.access import needs

pages = Blueprint("checker", __name__)


@pages.get("/checker")
@needs("nothing")
def page() -> Response:
    # A page's own meta tag cannot forbid frames.
    policy = f"{checker_policy()}; frame-ancestors 'none'"
    return Response(checker_page(), headers={"Content-Security-Policy": policy})
