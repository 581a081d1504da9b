"""Write the page that explains a pack to whoever opens it."""

from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from domain.words import counted
from proofs.encoding import to_base64
from replay.evidence.proof_files import PackContents
from service.core.periods import Days
from service.core.settings import operator_in
from service.reports.generate import Snapshot

INDEX_FILE = "index.html"


def index_page(
    snapshot: Snapshot, days: Days, contents: PackContents, about: Mapping[str, str]
) -> str:
    """Return the page. `about` describes each derived file, by its name.

    It has no key and no digest, so the same page can be derived again without the signing key.
    """
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string((files("service.pack") / INDEX_FILE).read_text("utf-8"))
    head = snapshot.seal.checkpoint
    return template.render(
        operator=operator_in(snapshot.journal),
        is_sandbox=snapshot.is_sandbox,
        days=days,
        head=head,
        root=to_base64(head.root),
        last_event=days.clock(snapshot.last_event_at),
        pack=contents,
        about=about,
        counted=counted,
    )
