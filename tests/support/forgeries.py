"""Forged evidence, which `verify-evidence` and the checker in a browser must both refuse."""

import json
from collections import defaultdict
from itertools import count
from random import Random

from domain import stored
from proofs.checkpoints import Checkpoint, sign_checkpoint
from proofs.encoding import to_base64
from proofs.merkle import leaf_hash, node_hash, split_point
from proofs.notes import Note
from replay.evidence.proof_files import Evidence, ProvenEvent, contents_text, read_file
from service.core.home import open_home
from tests.support.homes import edit, select, signer_of


def leave_out(evidence, random):
    del evidence["events"][random.randrange(len(evidence["events"]))]


def cut_short(evidence, random):
    del evidence["events"][random.randrange(len(evidence["events"])) :]


def repeat(evidence, random):
    events = evidence["events"]
    events.insert(random.randrange(len(events)), random.choice(events))


def reorder(evidence, random):
    events = evidence["events"]
    one, other = random.sample(range(len(events)), 2)
    events[one], events[other] = events[other], events[one]


def edit_a_field(evidence, random):
    event, name = random.choice(evidence["events"]), random.choice(["position", "version", "body"])
    event[name] += " " if name == "body" else 1


def spoil_a_proof(evidence, random):
    proof = random.choice(evidence["events"])["proof"]
    random.choice([proof.pop, proof.reverse, proof.clear, lambda: proof.append(proof[0])])()


def hide(evidence, random):
    event = evidence["events"].pop(random.randrange(len(evidence["events"])))
    leaf = stored.leaf(event["stream"], event["version"], event["topic"], event["body"].encode())
    hidden = {name: event[name] for name in ("position", "proof")}
    evidence["hole_cards"] = [hidden | {"leaf_hash": to_base64(leaf_hash(leaf))}]


def spoil_the_joint_proof(evidence, random):
    proof = evidence["proof"]
    random.choice([proof.pop, proof.reverse, proof.clear, lambda: proof.append(proof[0])])()


def forge_beside_the_real_event(evidence, random):
    events = evidence["events"]
    at = random.randrange(len(events))
    events.insert(at, events[at] | {"body": events[at]["body"] + " "})


# Anyone can make these. Each changes a file in place, with a source of randomness.
CHANGES = leave_out, cut_short, repeat, reorder, edit_a_field, spoil_a_proof, hide
CHANGES_TO_A_JOINT_PROOF = (
    leave_out,
    repeat,
    reorder,
    edit_a_field,
    forge_beside_the_real_event,
    spoil_the_joint_proof,
)


def signed_by(signer, evidence):
    """As the holder of a key would, after changing the file."""
    file = read_file(json.dumps(evidence), Evidence)
    head = Checkpoint.parse(Note.parse(file.checkpoint).text)
    contents = signer.sign(contents_text(head, file))
    return evidence | {"checkpoint": signer.sign(head.text), "contents": contents}


def without(topic):
    def change(evidence, _):
        events = evidence["events"]
        events.remove(next(event for event in events if event["topic"] == topic))

    return change


def add_another_round(evidence, other):
    evidence["events"] += [e for e in other["events"] if e["stream"].startswith("round/")]


# Each changes the evidence of round t1-5, given that of another round. It is then signed again.
SIGNED_GAPS = [
    (without("card-dealt/1"), "is left out"),
    (without("round-opened/1"), "event 1 of round/cutcard/1/t1-5 is left out"),
    (without("shoe-committed/1"), "event 1 of shoe/t1-s1 is left out"),
    (without("ruleset-adopted/1"), "ruleset"),
    (add_another_round, "2 rounds"),
    (lambda evidence, _: hide(evidence, Random(0)), "hides an event"),
]


def proven_rows(home, streams):
    with open_home(home) as opened:
        seal = opened.journal.seal()
        names = ("position", "stream", "version", "topic")
        events = [
            dict(zip(names, row, strict=False), body=row[4].decode())
            | {"proof": list(map(to_base64, seal.inclusion_proof(row[0])))}
            for row in select(home)
            if row[1].startswith(streams)
        ]
    file = {"format": "cutcard-evidence/1", "checkpoint": seal.signed, "contents": ""}
    return signed_by(signer_of(home), file | {"events": events})


# Each edits a journal with one win in it, which is then sealed again.
SEALED_NONSENSE = [
    (edit('"hand":1', '"hand":2'), 2, "cannot be judged"),
    (edit('"card":"KH"', '"card":"ZZ"'), 2, "is not a valid card-dealt/1"),
    (edit("3:2", "6:5"), 1, "ruleset"),
    (edit('"stake":', '"tip":1,"stake":'), 2, "unknown field `tip`"),
]

# Each spoils the text of that win's evidence.
UNREADABLE = [
    (lambda text: text[: len(text) // 2], "cut off"),
    (lambda text: "", "is empty"),
    (lambda text: "[]", "format is not"),
    (lambda text: "[" * 100_000, "holds a value"),
    (lambda text: text.replace("evidence/1", "evidence/9", 1), "newer release"),
    (lambda text: text.replace("evidence/1", "evidence/2", 1), "has a `proof` where"),
    (lambda text: text.replace("{", '{"verdict": "verified",', 1), "unknown field `verdict`"),
    (lambda text: text.replace("{", '{"checkpoint": "",', 1), "same key twice"),
    (lambda text: text.replace('"version": 1', '"version": "1"'), "Expected `int`"),
    (lambda text: text.replace('"version": 1', '"version": 1' + "0" * 5000), "holds a value"),
    (lambda text: text.replace("round-opened", "\\ud800"), "holds a value"),
    (lambda text: text.replace('=",', '",'), "not base64"),
    (lambda text: text.replace("\\u2014", "-"), "not a signature"),
    (lambda text: text.replace("{", '{"__proto__": {},', 1), "unknown field `__proto__`"),
    (lambda text: text.replace('"version": 1', '"version": 1.0'), "Expected `int`"),
    (lambda text: text.replace('"position": ', '"position": 1' + "0" * 18, 1), "Expected `int`"),
    (lambda text: text.replace('"topic"', '"t\\u006fpic": "", "topic"', 1), "same key twice"),
    (lambda text: text.replace('=",', '= ",'), "not base64"),
    (lambda text: text.replace("\\n", "\\r\\n", 1), "characters that a signed note cannot"),
    (lambda text: text.replace("{", '{"left_out": 1,', 1), "keys of a player's copy"),
]


def sealed_anew(signer, events):
    """Return evidence of whatever events, as the holder of a key could seal them.

    They lie beyond position 2^53, where a JavaScript number no longer tells neighbours apart.
    """
    first, versions = 2**55, defaultdict(lambda: count(1))
    events = [
        event
        | {"position": first + at + 1, "version": next(versions[event["stream"]]), "proof": []}
        for at, event in enumerate(events)
    ]
    hashes = [ProvenEvent(**event).hash for event in events]

    def root_of(start, end):
        split = split_point(start, end) if end - start > 1 else None
        return node_hash(root_of(start, split), root_of(split, end)) if split else hashes[start]

    earlier = bytes(32)  # Stands for all the events before them.
    root = node_hash(earlier, root_of(0, len(events)))
    checkpoint = sign_checkpoint(signer, first + len(events), root)
    file = {"format": "cutcard-evidence/2", "checkpoint": checkpoint, "contents": ""}
    return signed_by(signer, file | {"events": events, "proof": [to_base64(earlier)]})


def muddle(events, random):
    """Return the events with one of them dropped, repeated, moved, or given another value."""
    events = list(events)
    at, other = (random.randrange(len(events)) for _ in range(2))
    event, body = events[at], json.loads(events[at]["body"])
    how = random.choice(["drop", "repeat", "move", "edit", "edit", "edit"])
    if how == "edit" and body:
        name = random.choice(list(body))
        bodies = (json.loads(each["body"]) for each in events)
        values = [each[name] for each in bodies if each.get(name, body[name]) != body[name]]
        body[name] = random.choice(values or [None, 0, 2, "x"])
        events[at] = event | {"body": json.dumps(body)}
    if how in ("drop", "move"):
        del events[at]
    if how in ("repeat", "move"):
        events.insert(other, event)
    return events
