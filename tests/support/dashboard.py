"""Use the dashboard as a browser would: by its links and forms."""

import csv
import html
import io
import re
from collections.abc import Mapping
from html.parser import HTMLParser
from typing import ClassVar
from unittest.mock import patch

from flask import Flask, g
from jinja2 import BytecodeCache, Undefined
from jinja2.utils import missing
from werkzeug.routing import Rule

from projections.fairness.alarms import alarm_ids, raised_at
from projections.fairness.queries import scopes
from projections.findings import queries as finding_queries
from service.auth import sessions, tokens, users
from service.casework import acceptances, adjustments, alarms, disputes, incident_work, write_offs
from service.core.free_text import new_id
from service.core.home import open_home
from web.app import create_app


class _Compiled(BytecodeCache):
    """Every test has an application of its own, and need not compile the templates again."""

    def __init__(self):
        self._code = {}

    def load_bytecode(self, bucket):
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket):
        self._code[bucket.key] = bucket.code


_COMPILED = _Compiled()


class _Rule(Rule):
    """Nor need it compile again the functions that build its addresses."""

    _builders: ClassVar = {}

    def _compile_builder(self, append_unknown=True):
        key = self.rule, repr(self.defaults), append_unknown
        if key not in self._builders:
            self._builders[key] = super()._compile_builder(append_unknown)
        return self._builders[key]


class _NoMissingAttributes(Undefined):
    """Fails on an attribute that an object lacks. Jinja would take a renamed one for false."""

    def __init__(self, hint=None, obj=missing, name=None, **options):
        super().__init__(hint, obj, name, **options)
        may_lack_it = obj is missing or isinstance(obj, Mapping | g.__class__)
        assert may_lack_it or not isinstance(name, str), f"{type(obj).__name__} has no {name}"


class Page(HTMLParser):
    def __init__(self, visitor, response):
        super().__init__()
        self.visitor, self.response = visitor, response
        self.status, self.url = response.status_code, response.request.full_path.rstrip("?")
        self.forms, self.anchors, self._words, self._in = [], [], [], None
        if response.mimetype == "text/html":
            self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        said = dict(attributes)
        if tag == "form":
            self.forms.append({"action": said.get("action"), "fields": {}, "names": set()})
        elif tag in ("input", "textarea", "select") and "name" in said:
            self.forms[-1]["names"].add(said["name"])
            if said.get("type") not in ("checkbox", "radio", "file"):
                self.forms[-1]["fields"][said["name"]] = said.get("value") or ""
        elif tag == "a":
            self.anchors.append([said.get("href", ""), ""])
        self._in = tag if tag in ("a", "button") else self._in

    def handle_endtag(self, tag):
        self._in = None if tag == self._in else self._in
        self._words.append(" " * (tag in ("td", "dt", "dd", "div", "p", "li")))

    def handle_data(self, data):
        self._words.append(data)
        if self._in == "a":
            self.anchors[-1][1] += data
        elif self._in == "button" and self.forms:
            self.forms[-1].setdefault("button", data)

    @property
    def text(self):
        return " ".join("".join(self._words).split())

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.response.data.decode("utf-8-sig"))))

    def links(self, start):
        return list(dict.fromkeys(href for href, _ in self.anchors if href.startswith(start)))

    def follow(self, words):
        return self.visitor.get(next(href for href, text in self.anchors if words in text))

    def offers(self, button):
        return any(form.get("button") == button for form in self.forms)

    def form(self, button):
        return next(form for form in self.forms if form.get("button") == button)

    def submit(self, button, **typed):
        form = self.form(button)
        assert form["names"] >= typed.keys()
        return self.visitor.post(form["action"], form["fields"] | typed)


class Visitor:
    def __init__(self, app, token=None):
        self.client = app.test_client()
        if token:
            self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"

    def get(self, url):
        return Page(self, self.client.get(url, follow_redirects=True, buffered=True))

    def post(self, url, data):
        return Page(self, self.client.post(url, data=data, follow_redirects=True, buffered=True))

    def csrf_token(self):
        return html.unescape(
            re.search('csrf_token" value="(.*?)"', self.get("/sign-in").response.text)[1]
        )


class Dashboard:
    def __init__(self, home):
        self.home = home
        with patch.object(Flask, "url_rule_class", _Rule):
            self.app = create_app(home)
        self.app.jinja_env.bytecode_cache = _COMPILED
        self.app.jinja_env.undefined = _NoMissingAttributes

    def offer(self, ways_in):
        self.app.extensions["cutcard-ways-in"] = ways_in

    def stranger(self):
        return Visitor(self.app)

    def user(self, role="analyst", name=None):
        name = name or role
        if name not in {user.name for user in users.users(self.home)}:
            users.add_user(self.home, name, role, "test")
        visitor = self.stranger()
        visitor.client.get(f"/sign-in?code={sessions.issue_link(self.home, name, 'test')}")
        return visitor

    def token(self, scope, source=None, rules=None):
        name = f"token-{len(tokens.tokens(self.home))}"
        return Visitor(self.app, tokens.issue(self.home, name, scope, source, rules, "test"))

    def accept(self, address, **typed):
        """Accept on this page, with a second person if it takes one. Returns the page afresh."""
        analyst = self.user()
        done = analyst.get(address).submit("Accept", **typed)
        if done.url.startswith("/write-offs/"):
            assert "is approved" in self.user("admin").get(done.url).submit("Approve").text
        return analyst.get(address)

    def make_good(self, address, **typed):
        """Returns the adjustment's page, as its approver sees it afterwards."""
        proposed = self.user().get(address).submit("Propose", reason="as found", **typed)
        return self.user("admin").get(proposed.url).submit("Approve")


def accept_finding(home, finding, reason):
    """Accept a finding, with a second person if it takes one."""
    if not acceptances.accept_finding(home, id_ := new_id("C"), finding, reason, "a"):
        write_offs.approve(home, id_, "b")


def work_on(path, short, conflicting):
    """Work on one round's incident and adjust it, accept a conflict, and open a dispute."""
    with open_home(path) as home:
        with home.views.current() as connection:
            (owed,) = finding_queries.findings_of_round(connection, "default", short)
        incident_work.record_no_need(home, owed.incident, 1, 0, "one round", "a")
        if not acceptances.accept_finding(home, id_ := new_id("C"), owed.finding.id, "small", "a"):
            write_offs.decline(home, id_, "we pay", "b")
        proposal, id_ = adjustments.Proposal(round=("default", short)), new_id("A")
        adjustments.propose(home, id_, proposal, "short", "a")
        home.views.catch_up()
        adjustments.approve(home, id_, "b")
        with home.views.current() as connection:
            (found,) = finding_queries.findings_of_round(connection, "default", conflicting)
        acceptances.accept_finding(home, new_id("C"), found.finding.id, "the first is right", "a")
        disputes.open_dispute(home, new_id("D"), "p", "I won", [short], None, "a")


def close_alarm(path):
    """Have two people close the first alarm that is open."""
    with open_home(path) as home:
        with home.views.current() as connection:
            scope, *_ = scopes(connection, home.journal, only_alarms=True)
        id_, key, shown = alarm_ids(scope)[-1], new_id("P"), len(raised_at(scope))
        alarms.propose_closing(home, scope.id, id_, key, shown=shown, reason="explained", by="a")
        assert alarms.approve_closing(home, scope.id, id_, key, "b")
