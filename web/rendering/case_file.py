"""Write the pages and evidence of a dispute's case file into its zip."""

from functools import partial
from zipfile import ZipFile

from domain.casework.dispute import Dispute
from domain.clauses import clauses
from replay.verdict import KINDS
from service.casework.answers.rounds import totals_of
from service.casework.timeline import describe
from service.disclosure.case_file import CaseFile, Exhibit
from service.integrity.checker import CHECKER_FILE_NAME, checker_page
from service.rounds.excerpt import Excerpt
from service.rounds.replay import Replay
from web.rendering.felt import felt_of
from web.rendering.offline import render_offline
from web.rendering.templating import local_time
from web.requests.context import home


def add_case_file(dispute: Dispute, archive: ZipFile) -> None:
    case, exhibits = CaseFile(home(), dispute), []
    for exhibit, copy in case.exhibits():
        exhibits.append(exhibit)
        if copy:
            archive.writestr(f"{exhibit.name}.html", _replay_page(dispute, exhibit, copy.replay))
            archive.writestr(f"{exhibit.name}.json", copy.text)
    render = partial(render_offline, dispute=dispute, checker=CHECKER_FILE_NAME, KINDS=KINDS)
    tell = partial(describe, when=partial(local_time, seconds=False), names_staff=False)
    key_id = home().journal.keys.verifier().label
    pages = {
        "index.html": render("case_file/index.html", exhibits=exhibits, key_id=key_id),
        "answer.html": render(
            "case_file/answer.html",
            rounds=case.rounds,
            totals=totals_of(case.rounds),
            without_evidence=[each.round.key for each in exhibits if each.why_missing],
        ),
        "timeline.html": render("case_file/timeline.html", describe=tell),
        CHECKER_FILE_NAME: checker_page(),
    }
    for name, page in pages.items():
        archive.writestr(name, page)


def _replay_page(dispute: Dispute, exhibit: Exhibit, replayed: Replay) -> str:
    excerpt = Excerpt(replayed, dispute.player)
    return render_offline(
        "case_file/round.html",
        dispute=dispute,
        exhibit=exhibit,
        replay=replayed,
        excerpt=excerpt,
        steps=excerpt.steps,
        felt=felt_of(replayed.events, excerpt.steps),
        clauses=clauses(replayed.rules),
        local_time=local_time,
        KINDS=KINDS,
    )
