"""The routes for monitoring: `/healthz`, and `/metrics` in Prometheus's format."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version

from flask import Blueprint, Flask, Response, current_app, jsonify
from flask.typing import ResponseReturnValue
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from domain.events import Book
from service.core.home import Home, now
from service.integrity.checkpoints import IssuedCheckpoint
from service.integrity.last_check import Check, Checks
from service.ops.health import Health
from service.ops.monitoring import Measurements, measure
from web.requests.access import METRICS_PATH, needs
from web.requests.context import home

routes = Blueprint("monitoring", __name__)

VERSION = version("cutcard")


def register(app: Flask, served: Home) -> None:
    app.extensions["cutcard-health"] = Health(served)
    app.register_blueprint(routes)


@routes.get("/healthz")
@needs("nothing")
def healthz() -> ResponseReturnValue:
    """Say whether the server is well. Anyone may ask, so the cause goes to the log alone."""
    health: Health = current_app.extensions["cutcard-health"]
    return jsonify(status="ok") if health.is_healthy() else (jsonify(status="failing"), 503)


@routes.get(METRICS_PATH)
@needs("metrics")
def metrics() -> Response:
    text = generate_latest(_FiguresCollector(measure(home())))
    return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")


@dataclass
class _FiguresCollector(Collector):
    figures: Measurements

    def collect(self) -> Iterator[Metric]:
        figures = self.figures
        checkpoint = figures.checkpoint
        covered = checkpoint.events if checkpoint else 0
        build = GaugeMetricFamily("cutcard_build_info", "This release.", labels=["version"])
        build.add_metric([VERSION], 1)
        yield build
        yield CounterMetricFamily(
            "cutcard_events_recorded", "Events in the journal.", figures.events
        )
        for name, meaning, value in (
            ("journal_up", "1 if the journal can be read.", figures.events is not None),
            ("seal_intact", "1 if the journal's head is as signed.", figures.seal_is_intact),
            ("views_up", "1 unless the views are damaged or foreign.", figures.views_are_usable),
            (
                "projection_lag_events",
                "Events that the views have yet to read.",
                figures.lag_events,
            ),
            ("last_checkpoint_age_seconds", "Since one was taken, or +Inf.", _age(checkpoint)),
            ("last_checkpoint_events", "Events under the last checkpoint.", covered),
            (
                "failing_notice_addresses",
                "Addresses that the last attempt to send a notice did not reach.",
                figures.failing_addresses,
            ),
            *_figures_of_checks(figures.checks),
        ):
            yield GaugeMetricFamily(f"cutcard_{name}", meaning, value)
        yield _by_book(
            "open_findings", "Findings not yet adjusted or accepted.", figures.open_findings
        )
        yield _by_book("fairness_alarms", "Tests of the cards that alarm.", figures.fairness_alarms)
        feeds = GaugeMetricFamily(
            "cutcard_feed_problems", "Open problems of a feed check.", labels=["source", "check"]
        )
        for labels, count in figures.feed_problems.items():
            feeds.add_metric(labels, count)
        yield feeds


def _figures_of_checks(checks: Checks) -> Iterator[tuple[str, str, float | None]]:
    last, whole = checks.last, checks.whole
    yield "last_verify_age_seconds", "Since a verify of either kind ended, or +Inf.", _age(last)
    yield "last_verify_events", "How far the last verify got.", last.events if last else 0
    yield (
        "last_verify_skipped_events",
        "Older events that it did not check, because of --since.",
        (last.since or 0) if last else 0,
    )
    yield (
        "last_verify_intact",
        "0 if a verify has failed, and no whole one has passed after it.",
        not checks.failed if last else None,
    )
    yield "last_whole_verify_age_seconds", "Since a whole verify ended, or +Inf.", _age(whole)
    yield "last_whole_verify_events", "Events that it judged.", whole.events if whole else 0
    yield (
        "last_whole_verify_intact",
        "1 if it found the home intact.",
        not whole.problems if whole else None,
    )


def _age(last: IssuedCheckpoint | Check | None) -> float:
    """Return the age in seconds. Never is infinite, so that an alert on the age covers it too."""
    return round(max((now() - last.at).total_seconds(), 0), 3) if last else math.inf


def _by_book(name: str, meaning: str, counts: Mapping[Book, int]) -> Metric:
    family = GaugeMetricFamily(f"cutcard_{name}", meaning, labels=["book"])
    for book, count in counts.items():
        family.add_metric([book], count)
    return family
