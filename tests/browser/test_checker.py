"""The checker says what `verify-evidence` says, of honest files and of forged ones."""

import copy
import json
from collections import Counter
from hashlib import sha256
from pathlib import Path
from random import Random

import pytest
from playwright.sync_api import expect

from domain.events import RulesetAdopted
from domain.rules import digest_of
from domain.side_bets import all_kinds
from domain.stored import encode_all
from domain.streams import Entry, round_stream, ruleset_stream
from importers.rulesets.loading import load_ruleset
from proofs.notes import Signer
from replay.evidence.proof_files import write_file
from service.core.home import open_home
from service.integrity.checker import CHECKER_FILE_NAME, checker_page, checker_policy
from service.integrity.checker.rule_words import rule_words
from service.integrity.player_copy import evidence_for
from service.integrity.trusted_inputs import read_key
from tests.support import forgeries
from tests.support.browsing import AXE_CHECK, click, download, press
from tests.support.checker_page import Checker
from tests.support.copies import FORGED_BY_ANYONE, FORGED_WITH_THE_KEY, voided
from tests.support.crooked_tables import CROOKED, Night, honest
from tests.support.homes import reseal, signer_of, tamper
from tests.support.live import LIVE_FILE, behind, cards_only, crowd_behind
from tests.support.paths import CASES, GOLDEN
from tests.support.rounds import OPEN, SETTLED, bet, box, hand, round_, win
from tests.support.sheets import saved
from tests.support.supplier_files import (
    STAKE_SEED,
    as_file,
    commitment,
    liqd_bet,
    liqd_capture,
    stake_bet,
    stake_bet_where,
)

pytestmark = pytest.mark.sqlite  # The checker sees only files.

SIGNER = Signer("a-casino", bytes(range(32)))
SEEDED = GOLDEN / "0.2.0/evidence-seeds.json", (GOLDEN / "0.2.0/verifier.key").read_text()


@pytest.fixture(scope="module")
def saved_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("checker") / CHECKER_FILE_NAME
    path.write_text(checker_page(), encoding="utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def phone(chromium, saved_page):
    """The saved file, on a phone with no connection. An error or a request fails the tests."""
    met = []
    page = chromium.new_page(offline=True, viewport={"width": 360, "height": 740})
    page.goto(saved_page)
    expect(page.get_by_role("button", name="Check")).to_be_visible()
    for kind in "console", "pageerror", "dialog", "request":
        page.on(kind, lambda what: met.append(str(what)))
    yield page
    assert met == []


@pytest.fixture
def checker(phone):
    return Checker(phone)


@pytest.fixture
def evidence_of(home):
    def make(reference, player=None):
        with open_home(home) as opened:
            return json.loads(write_file(evidence_for(opened, reference, player)))

    return make


@pytest.fixture
def outcome(checker, home):
    """What the checker and `verify-evidence` both say of a file, under the home's key."""
    return lambda evidence: checker.agrees(evidence, read_key(str(home / "verifier.key")))[0]


def give(page, file, key):
    page.get_by_label("The evidence file").set_input_files(file)
    page.get_by_label("The casino's key").fill(key)
    press(page, "Check")
    expect(page.locator("#outcome h2").first).to_be_visible()


def events_of(path):
    return json.loads((GOLDEN / path).read_text())["events"]


# Honest files


def test_every_releases_evidence_is_read(checker):
    outcomes = Counter()
    for path in sorted(GOLDEN.glob("*/evidence-*.json")):
        if len(text := path.read_text()) < 500_000:
            keys = (read_key(str(key)) for key in path.parent.glob("*verifier.key"))
            outcomes.update(checker.agrees(text, key)[0] for key in keys)
    assert outcomes.keys() == {"matches", "unchecked", "fails", "not intact"}


@pytest.mark.parametrize("case", ["", "live.", "free-bet.", "online."])
def test_the_worked_rounds_show_the_referees_cards_and_money(cutcard, checker, home, case):
    rounds = CASES / f"{case}rounds.jsonl"
    cutcard("import", rounds, *(("--ruleset", CASES / f"{case}toml") if case else ()))
    names = [json.loads(line)["round"] for line in rounds.read_text("utf-8").splitlines()]
    with open_home(home) as opened:
        for name in Random(1).sample(names, 8):
            text = write_file(evidence_for(opened, name, None))
            _, shown = checker.agrees(text, opened.journal.keys.verifier())
            assert not any("has no words" in clause for clause in shown["rules"])


def test_only_what_still_counts_is_shown(cutcard, history, evidence_of, outcome, phone):
    def came_back(reference="r", player=None):
        assert outcome(evidence_of(reference, player)) == "unchecked"
        return phone.locator(".bet tbody td:last-child").all_inner_texts()

    def retract(file):
        assert cutcard("retract", file.name, "--reason", "a mistake").status != 2

    cutcard("import", history(OPEN | {"dealer": ["TS", "8H"]}))
    assert came_back() == ["not recorded"]
    cutcard("import", continuation := history(SETTLED))
    assert came_back() == ["20.00"]
    retract(continuation)
    assert came_back() == came_back("r", "p") == ["not recorded"]

    def part(*boxes):
        file = history(round_("TS 8H", *boxes, id="parts", partial=True))
        cutcard("import", file, "--ruleset", LIVE_FILE)
        return file

    part(cards_only(hand("KH QD"), behind=[behind((2, 4))]))
    first = part(box(hand("KH QD", paid=19), player="ada"))
    part(box(hand("KS 9D", paid=20), number=2, player="ben"))
    resettled = part(box(hand("KH QD", paid=21), player="ada"))
    assert (came_back("parts"), came_back("parts", "b")) == (["19.00", "4.00", "20.00"], ["4.00"])
    assert cutcard("accept", "parts", "--version", 2, "--reason", "resettled").status != 2
    assert (came_back("parts")[0], came_back("parts", "ada")) == ("21.00", ["21.00"])
    retract(resettled)
    assert came_back("parts")[0] == "19.00"
    retract(first)
    assert came_back("parts") == ["4.00", "20.00"]


def test_bets_with_no_payment_on_record_are_not_added_up_to_nothing(
    cutcard, history, evidence_of, outcome, phone
):
    waiting = box(hand("KH 5D", "", None), pairs={"stake": "1"})
    cutcard("import", history(round_("TS", waiting, status="open")))
    assert outcome(evidence_of("r")) == "unchecked"
    expect(phone.locator(".bet tfoot td")).to_have_text(["11.00", "not recorded"])


def test_the_rules_are_in_words(cutcard, history, checker, evidence_of, home):
    Path("house.toml").write_text(
        f'extends = "{(CASES / "online.toml").as_posix()}"\nblackjack_pays = "6:5"\n'
        'insurance = "none"\nmin_bet = 0.00000001\ncut_card = 0.625\ndouble = "9-11"\n'
    )
    cutcard("import", history(win()), "--ruleset", "house.toml")
    rules = checker.agrees(evidence_of("r"), signer_of(home).verifier)[1]["rules"]
    assert "There is no insurance." in rules
    for words in "a blackjack 6:5.", "is 0.00000001.", "once 62.5% of", "a hard 9-11.":
        assert words in " ".join(rules)
    for side_bet in load_ruleset("house.toml").side_bets:
        (clause,) = (one for one in rules if one.startswith(f"“{side_bet.name}”"))
        outcomes = all_kinds()[side_bet.kind].outcomes
        assert all(f"{odds} for {outcomes[name]}" in clause for name, odds in side_bet.pays)


def test_a_setting_with_no_sentence_is_shown_as_it_is_stored(chromium, monkeypatch):
    words = [clause for clause in rule_words() if "surrender" not in clause]
    monkeypatch.setattr("service.integrity.checker.declarations.rule_words", lambda: words)
    monkeypatch.setattr("service.integrity.checker.checker_policy", checker_policy.__wrapped__)
    (path := Path(CHECKER_FILE_NAME).resolve()).write_text(checker_page.__wrapped__(), "utf-8")
    with chromium.new_page() as page:
        page.goto(path.as_uri())
        give(page, *SEEDED)
        expect(page.get_by_text("no words for the setting surrender = none")).to_be_visible()


# Shuffles


def test_a_crooked_table_fails_wherever_one_round_shows_it(checker):
    def outcome_of(night, rounds):
        rules, name = night.table.rules, round_stream("cutcard", rounds.split()[0])
        shoe = next(each.event.shoe for each in night.entries if each.originator_id == name)
        adopted = Entry(ruleset_stream(digest_of(rules)), 1, RulesetAdopted(rules))
        entries = [each for each in night.entries if each.originator_id in (name, f"shoe/{shoe}")]
        events = [
            {"stream": stream, "topic": topic, "body": body.decode()}
            for stream, _, topic, body in encode_all([adopted, *entries])
        ]
        return checker.agrees(forgeries.sealed_anew(SIGNER, events), SIGNER.verifier)[0]

    assert outcome_of(honest(), "t-2") == "matches"
    assert outcome_of(Night.begin().play(), "t-2") == "unchecked"
    found = {name: outcome_of(night(), rounds) for name, (night, rounds, _) in CROOKED.items()}
    # Only the shoe's other rounds show these, so `verify-evidence` does not find them either.
    assert {name: outcome for name, outcome in found.items() if outcome != "fails"} == {
        "a card skipped between rounds": "matches",
        "cards dealt twice": "matches",
        "cards unaccounted for": "matches",
        "a shoe never retired": "unchecked",
    }


def test_suppliers_shuffles_are_checked(cutcard, evidence_of, outcome):
    split = stake_bet_where(lambda state: state["player"][1:])
    bust = stake_bet_where(lambda state: not state["dealer"][0]["cards"][1:])
    stake = {
        "split": split,
        "bust": bust,
        "rigged": stake_bet(900) | {"nonce": 901},
        "reused": split | {"id": "another"},
    }
    liqd = [next(x for x in map(liqd_bet, range(99)) if len(x["playerHands"]) == n) for n in (1, 2)]
    liqd.append(liqd_bet(100) | {"nonce": 101})
    cutcard("import", as_file([one | {"iid": name} for name, one in stake.items()]))
    assert outcome(evidence_of("split")) == "unchecked"
    cutcard("import", as_file(liqd_capture(liqd)), "--seeds", saved(STAKE_SEED))
    assert [outcome(evidence_of(name)) for name in stake] == ["matches"] * 2 + ["fails"] * 2
    assert [outcome(evidence_of(one["id"])) for one in liqd] == ["matches", "matches", "fails"]


def test_a_shuffle_that_cannot_be_compared_is_not_passed(cutcard, history, evidence_of, outcome):
    def seeded(name, written=None, seed="server seed", **changes):
        seeds = {"scheme": "stake", "commitment": commitment(seed), "nonce": 1, "server_seed": seed}
        written = written or round_("5H KC 9H", hand("JS TH", paid=20))
        known = {"round": name, "source": name, "ruleset": "stake"}
        return written | known | {"seeds": seeds | {"client_seed": "client seed"} | changes}

    expected = [
        (seeded("sound"), "matches"),
        (seeded("unknown", scheme="constructor"), "unchecked"),
        (seeded("not-hex", scheme="liqd"), "unchecked"),
        (seeded("no-suits", round_("5 K 9", hand("J T", paid=20))), "unchecked"),
        (seeded("open", round_("5H KC", hand("JS TH", "", None), status="open")), "unchecked"),
        (seeded("misfit", seed="another", server_seed="a third"), "fails"),
    ]
    cutcard("import", history(*(written for written, _ in expected)))
    assert [(one, outcome(evidence_of(one["round"]))) for one, _ in expected] == expected


# Forged files


def test_changed_files_and_signed_gaps_are_refused(
    cutcard, history, home, evidence_of, outcome, monkeypatch
):
    cutcard("simulate", "--rounds", 6, "--seed", 1)
    cutcard("import", history(win(), win(paid=0), OPEN | {"round": "open", "dealer": ["TS", "7D"]}))
    signer, random, found = signer_of(home), Random(1), Counter()

    def forged(evidence, change, given):
        change(evidence := copy.deepcopy(evidence), given)
        return evidence

    dealt, contested, unfinished = files = list(map(evidence_of, ("t1-5", "r", "open")))
    for evidence in files:
        found.update(outcome(forged(evidence, change, random)) for change in forgeries.CHANGES * 2)
    for change, _ in forgeries.SIGNED_GAPS:
        found[outcome(forgeries.signed_by(signer, forged(dealt, change, contested)))] += 1
    stranger = Signer(signer.verifier.name, bytes(32))
    signature = contested["checkpoint"].rpartition("\n\n")[2]
    for evidence in [
        forgeries.signed_by(stranger, dealt),
        contested | {"events": contested["events"][:-1]},
        contested | {"contents": unfinished["contents"]},
        contested | {"contents": contested["contents"].rpartition("\n\n")[0] + "\n\n" + signature},
        forgeries.proven_rows(home, ("ruleset/", "round/default/2/")),
        forgeries.proven_rows(home, ("ruleset/", "round/default/1/r", "import/")),
    ]:
        found[outcome(evidence)] += 1
    monkeypatch.setattr("service.integrity.evidence.MAX_EVENTS_PROVED_SINGLY", 0)
    for evidence in map(evidence_of, ("t1-5", "open")):
        assert outcome(evidence) in ("matches", "unchecked")
        for change in forgeries.CHANGES_TO_A_JOINT_PROOF * 2:
            found[outcome(forgeries.signed_by(signer, forged(evidence, change, random)))] += 1
    assert found.keys() == {"not intact"}


def test_unreadable_files_are_refused(cutcard, history, evidence_of, outcome):
    cutcard("import", history(win()))
    text = json.dumps(evidence_of("r"), indent=1)
    assert {outcome(spoil(text)) for spoil, _ in forgeries.UNREADABLE} == {"unreadable"}


@pytest.mark.parametrize(("change", "status", "_"), forgeries.SEALED_NONSENSE)
def test_sealed_nonsense_is_refused(cutcard, history, home, outcome, change, status, _):
    cutcard("import", history(win()))
    tamper(home, change)
    reseal(home)
    evidence = forgeries.proven_rows(home, ("ruleset/", "round/"))
    assert outcome(evidence) == {1: "not intact", 2: "unreadable"}[status]


def test_whatever_the_keys_holder_seals_gets_the_same_answer(checker):
    random, found = Random(1), Counter()
    for path in "0.1.0/evidence-settled.json", "0.3.0/evidence-parts.json":
        for _ in range(40):
            evidence = forgeries.sealed_anew(SIGNER, forgeries.muddle(events_of(path), random))
            found[checker.agrees(evidence, SIGNER.verifier)[0]] += 1
    assert len(found) == 5


def test_a_players_copy_says_what_it_leaves_out_and_cannot_be_forged(
    cutcard, history, home, evidence_of, outcome, phone
):
    def table(dealer):
        ours = box(hand("KH QD", paid=20), player="ada", behind=[behind((2, 4))])
        theirs = box(hand("KS 9D", paid=20), number=2, player="bertram", pairs=bet(1, 0))
        return round_(dealer, ours, theirs)

    cutcard("import", history(table("TS 8H")))
    honest_copy = evidence_of("r", "ada")
    assert outcome(honest_copy) == "unchecked"
    for words in "the copy of “ada”", "leaves out 5 events", "The seal does not prove what is left":
        expect(phone.get_by_role("status")).to_contain_text(words)
    assert outcome(voided(home, copy.deepcopy(honest_copy))) == "unchecked"
    expect(phone.locator(".unproved")).to_contain_text("says that the round was voided")
    found = {outcome(forge(home, copy.deepcopy(honest_copy))) for forge, _ in FORGED_WITH_THE_KEY}
    cutcard("import", history(table("TS 9H")))
    contested = evidence_of("r", "ada")
    assert outcome(contested) == "unchecked"
    for forge in FORGED_BY_ANYONE:
        forge(forged := copy.deepcopy(contested))
        found.add(outcome(forged))
    assert found == {"not intact"}


def resealed(path, *changes):
    """A golden file's events with some text replaced, under a ruleset's digest that fits."""

    def digest(events):
        (adopted,) = (event for event in events if event["topic"] == "ruleset-adopted/1")
        rules = json.loads(adopted["body"])["rules"]
        return sha256(json.dumps(rules, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    text = json.dumps(events_of(path))
    for old, new in changes:
        assert json.dumps(old)[1:-1] in text
        text = text.replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1])
    events = json.loads(text.replace(digest(events_of(path)), digest(json.loads(text))))
    return forgeries.sealed_anew(SIGNER, events)


def test_what_a_newer_release_wrote_is_never_shown_as_understood(checker):
    for change in ('"decks":', '"lucky":true,"decks":'), ("round-closed/1", "round-closed/9"):
        evidence = resealed("0.1.0/evidence-fault.json", change)
        found, shown = checker.agrees(evidence, SIGNER.verifier)
        assert (found, "newer release" in shown["said"]) == ("unreadable", True)


def test_the_files_words_stay_text_and_its_amounts_exact(checker, phone):
    name = "<img src=x onerror=alert(1)>\u202e\n" + "w" * 200
    evidence = resealed(
        "0.1.0/evidence-fault.json",
        ('"player":"', f'"player":{json.dumps(name)[:-1]}'),
        ('"digits":2,"stake":', '"digits":18,"stake":9007199254740993'),
    )
    (shown, *_) = checker.show(json.dumps(evidence), SIGNER.verifier)["bets"]
    assert shown["whose"].startswith("<img src=x onerror=alert(1)>[U+202E][U+000A]www")
    assert shown["money"][0][0].replace(".", "").lstrip("0").startswith("9007199254740993")
    assert phone.evaluate("[document.images.length, document.documentElement.scrollWidth]") == [
        0,
        360,
    ]


# The page


def test_a_result_goes_when_the_file_or_the_key_changes(phone):
    result = phone.get_by_text("The record is as the casino sealed it")
    for change in (
        lambda: phone.get_by_label("The casino's key").press("x"),
        lambda: phone.get_by_label("The evidence file").set_input_files(saved("{}")),
    ):
        give(phone, *SEEDED)
        expect(result).to_be_visible()
        expect(phone.get_by_role("status")).to_contain_text("not say that you were paid correctly")
        change()
        expect(phone.locator("#outcome, #round")).to_have_text(["", ""])


def test_a_key_is_read_as_mail_leaves_it_and_a_file_as_powershell_does(phone):
    file, key = SEEDED
    Path("wide.json").write_text(file.read_text(), encoding="utf-16")
    give(phone, "wide.json", f"cutcard verify-evidence FILE --key\n{key[:50]}\n{key[50:]} ")
    expect(phone.get_by_text("The cards match the committed shuffle")).to_be_visible()
    for wrong, cause in [
        (key[:-8], "cut off"),
        (key.replace("cutcard", "cutcart"), "a character of it has changed"),
        (SIGNER.private_text(), "it is a private key"),
    ]:
        give(phone, file, wrong)
        expect(phone.get_by_role("status")).to_contain_text(cause)
    with Path("large.json").open("wb") as large:
        large.truncate(128_000_001)
    give(phone, "large.json", key)
    expect(phone.get_by_role("status")).to_contain_text("larger than 128 MB")


def test_a_player_is_found_in_a_crowd_and_axe_finds_nothing(
    cutcard, history, home, evidence_of, checker, phone, axe
):
    phone.evaluate(axe)
    give(phone, *SEEDED)
    assert phone.evaluate(AXE_CHECK) == []
    cutcard("import", history(crowd_behind(60, short=1)), "--ruleset", LIVE_FILE)
    shown = checker.show(json.dumps(evidence_of("r")), signer_of(home).verifier)
    assert "the first 50 of 60 bets" in shown["round"]
    phone.get_by_label("Find a player").fill("p-60")
    expect(phone.locator(".bet tbody td")).to_have_text(["10.00", "17.00"])
    assert phone.evaluate(AXE_CHECK) == []


@pytest.mark.parametrize(
    "lack",
    [
        "SubtleCrypto.prototype.importKey = async () => { throw new DOMException('No Ed25519') }",
        "delete Crypto.prototype.subtle",
        None,
    ],
)
def test_a_browser_that_cannot_check_says_that_nothing_was_checked(chromium, saved_page, lack):
    with chromium.new_page(java_script_enabled=bool(lack)) as page:
        page.add_init_script(lack or "0")
        page.goto(saved_page)
        expect(page.get_by_text("cannot check Ed25519" if lack else "has not run")).to_be_visible()
        expect(page.get_by_role("heading", name="Nothing was checked")).to_be_visible()
        expect(page.get_by_label("The evidence file")).to_be_hidden()


def test_a_stranger_opens_and_saves_the_page_which_can_send_nothing(chromium, server):
    with chromium.new_page() as page:
        page.goto(server.url)
        with page.expect_response("**/checker") as reply:
            click(page, "Check an evidence file")
        assert "script-src 'sha256-" in reply.value.headers["content-security-policy"]
        give(page, *SEEDED)
        expect(page.get_by_text("The cards match the committed shuffle")).to_be_visible()
        kept = Path(CHECKER_FILE_NAME).resolve()
        kept.write_bytes(download(page, "Save this page").read_bytes())
        assert kept.read_text("utf-8") == checker_page()
        send = "url => fetch(url, { mode: 'no-cors' }).then(() => 'sent', () => 'refused')"
        assert page.evaluate(send, f"{server.url}/healthz") == "refused"
        page.goto(kept.as_uri())
        assert page.evaluate(send, f"{server.url}/healthz") == "refused"
