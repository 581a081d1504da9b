// Checks an evidence file against a key, and returns what it proves, as `replay.evidence.check` does.

const HAS_A_JOINT_PROOF = { "cutcard-evidence/1": false, "cutcard-evidence/2": true, "cutcard-evidence/3": true };
const PLAYERS_COPY = "cutcard-evidence/3";
const RETRACTIONS = ["import-retracted/1", "import-retracted/2"];
const FACE_DOWN = { card: "back", to: "hole" };

/** Return the content of a file that has the form of evidence. No proof in it is checked. */
async function readEvidence(file) {
  if (file.size > DECLARED.maxFileBytes) throw new Unreadable(`it is larger than ${DECLARED.maxFileBytes / 1e6} MB`);
  const text = textOf(new Uint8Array(await file.arrayBuffer()));
  if (!text.trim()) throw new Unreadable("it is empty");
  const parsed = parseJson(text);
  const format = parsed instanceof Map && parsed.get("format");
  if (!isText(format) || !format.startsWith("cutcard-evidence/")) throw new Unreadable("its format is not that of a round's evidence");
  if (!Object.hasOwn(HAS_A_JOINT_PROOF, format)) throw new Unreadable(`its format is ${quoted(format)}. ${NEWER_RELEASE}`);
  const evidence = conform(parsed, DECLARED.evidence, "file");
  const withoutProofs = HAS_A_JOINT_PROOF[format] ? [...evidence.events, ...evidence.hole_cards, ...evidence.abridged] : [evidence];
  if (withoutProofs.some(({ proof }) => proof.length)) throw new Unreadable(`it has a proof where ${format} has none`);
  const { player, abridged, left_out, needs_other_bets } = evidence;
  if (format === PLAYERS_COPY && !player) throw new Unreadable("it does not say whose copy it is");
  if (format !== PLAYERS_COPY && (player !== null || abridged.length || left_out || needs_other_bets)) {
    throw new Unreadable(`it has the keys of a player's copy, which ${format} is not`);
  }
  return evidence;
}

/** Check the signatures and proofs, and that the file holds one whole round. Reading comes first. */
async function prove(evidence, key) {
  const checkpoint = await inPart("its checkpoint", () => parseNote(evidence.checkpoint));
  const head = await inPart("its checkpoint", () => parseCheckpoint(checkpoint.text));
  const contents = await inPart("its list of contents", () => parseNote(evidence.contents));
  const hashesOf = (proof) => proof.map((hash) => fromBase64(hash, "a hash in a proof", HASH_BYTES));
  const leaf = ({ position, proof }, hash) => ({ index: position - 1n, hash, proof: hashesOf(proof) });
  const leaves = [
    ...evidence.events.map((event) => leaf(event, leafHash(event))),
    ...evidence.hole_cards.map((hole) => leaf(hole, fromBase64(hole.leaf_hash, "the hole card's hash", HASH_BYTES))),
  ];
  const jointProof = hashesOf(evidence.proof);

  await inPart("its checkpoint", () => openNote(checkpoint, key));
  if (head.origin !== key.name) throw new NotProved(`its checkpoint is of the log ${quoted(head.origin)}, not of your key's`);
  if (!HAS_A_JOINT_PROOF[evidence.format]) {
    for (const one of leaves) {
      if (!(await isIncluded(one, head))) throw new NotProved(`its event at position ${one.index + 1n} is not the one that was sealed`);
    }
  } else if (!(await areIncluded(leaves, jointProof, head))) throw new NotProved("its events are not those that were sealed");
  const signed = await inPart("its list of contents", () => openNote(contents, key));
  const proven = await assemble(head, evidence);
  if (signed !== (await contentsText(head, evidence))) {
    throw new NotProved("it does not hold exactly the events that its signed list of contents names");
  }
  return { ...proven, head, record: proven.read() };
}

/** Return the text that the key signs to say exactly what the file holds. */
async function contentsText(head, { events, hole_cards, player, left_out, abridged, needs_other_bets }) {
  const lines = [`events ${events.map(({ position }) => position).join(" ")}`, ...hole_cards.map(({ position }) => `hole-card ${position}`)];
  if (player) {
    lines.push(`player ${toBase64(utf8(player))}`, `left-out ${left_out}`);
    for (const standIn of abridged) lines.push(`abridged ${standIn.position} ${toBase64(await leafHash(standIn))}`);
    lines.push(...(needs_other_bets ? ["needs-other-bets"] : []), ...DECLARED.statementOnACopy);
  }
  return `${player ? PLAYERS_COPY : "cutcard-evidence/1"}\n${head.text}${lines.join("\n")}\n`;
}

/** The file's events and stand-ins by stream. Each stream is taken out as it is used, and none may be left. */
class Streams extends Map {
  constructor({ events, abridged }) {
    super();
    const all = [...events, ...abridged].sort((one, other) => ascending(one.position, other.position));
    const isInOrder = (list) => list.every(({ position }, at) => !at || list[at - 1].position < position);
    if (![events, abridged, all].every(isInOrder)) throw new NotProved("its events are repeated, or out of order");
    for (const event of all) {
      if (!this.has(event.stream)) this.set(event.stream, []);
      this.get(event.stream).push(event);
    }
  }

  takeAsStored(name) {
    const events = this.get(name) ?? [];
    this.delete(name);
    return events;
  }

  /** Decode a stream, with a face-down card for each hidden event. After its first, it may lack `leftOut` events. */
  take(name, holes = [], leftOut = 0n) {
    const hidden = holes.map(({ position }) => ({ position, topic: "card-dealt/1", event: FACE_DOWN }));
    hidden.sort((one, other) => ascending(other.position, one.position));
    const placed = [];
    let missing = 0n;
    for (const stored of this.takeAsStored(name)) {
      while (placed.length && hidden.at(-1)?.position < stored.position) placed.push(hidden.pop());
      const expected = BigInt(placed.length + 1) + missing;
      missing += stored.version - expected;
      if (stored.version < expected || missing > (placed.length ? leftOut : 0n)) throw new NotProved(`event ${expected} of ${quoted(name)} is left out`);
      placed.push(decode(stored));
    }
    return placed.concat(hidden.reverse());
  }

  /** Return those of these imports whose retraction the file holds. */
  takeRetractions(imports) {
    return imports.filter((name) => this.take(`retraction/${name}`).some(({ topic }) => RETRACTIONS.includes(topic)));
  }
}

function decode({ position, stream, version, topic, body }) {
  const name = () => `event ${version} of ${quoted(stream)}`;
  const form = lookUp(DECLARED.topics, topic);
  if (!form) throw new Unreadable(`${name()} has the topic ${quoted(topic)}, which this page does not know. ${NEWER_RELEASE}`);
  try {
    const parsed = parseJson(body);
    return { position, topic, parsed, event: conform(parsed, form, "body") };
  } catch (error) {
    error.message = `${name()} is not a valid ${topic}: ${error.message}`;
    throw error;
  }
}

/** Check that the proven events are one round that stands, what it needs, and nothing else. */
async function assemble(head, evidence) {
  const [streams, holes] = [new Streams(evidence), evidence.hole_cards];
  const rounds = [...streams.keys()].filter((name) => name.startsWith("round/"));
  // A second round may be there only to show that it used the same nonce first.
  const showsOnlySeeds = (name) => isSame(streams.get(name).map(({ topic }) => topic), ["round-opened/1", "round-seeded/1"]);
  const firstUse = rounds.length > 1 ? rounds.find(showsOnlySeeds) : undefined;
  const [name, ...others] = rounds.filter((round) => round !== firstUse);
  if (!name || others.length) throw new NotProved(`it holds the events of ${name ? others.length + 1 : 0} rounds`);

  const stream = streams.take(name, holes, evidence.left_out);
  if (stream[0].topic !== "round-opened/1" || !isStreamOf(name, stream[0].event)) {
    throw new NotProved(`${quoted(name)} does not start with the opening of its round`);
  }
  const retracted = new Set(streams.takeRetractions(stream.flatMap(importsBehind)));
  const version = standingVersion(stream, retracted);
  if (!version) throw new NotProved(`${quoted(name)} is not the version of a round that stands`);
  const { opened, counted } = version;
  const leavesNothingToHide = ({ topic, event }) => ENDINGS.includes(topic) || (event.to === "hole" && event !== FACE_DOWN);
  if (holes.length && counted.some(leavesNothingToHide)) throw new NotProved("it hides an event that is not the hole card of an open round");

  const rules = await rulesFrom(streams.take(`ruleset/${opened.ruleset}`), opened.ruleset);
  const shoe = !opened.origin && opened.shoe ? streams.take(`shoe/${opened.shoe}`) : null;
  const seeds = counted.find(({ topic }) => topic === "round-seeded/1")?.event;
  const reveals = seeds ? takeReveals(streams, seeds, retracted) : [];
  const firstUsedBy = seeds && firstUse ? takeFirstUse(streams, firstUse, stream[0], seeds) : null;
  if (streams.size) throw new NotProved(`it holds events of ${quoted([...streams.keys()][0])}, which are not this round's`);
  const copy = evidence.player && playersCopy(head, evidence, stream, counted);
  const kept = new Set(counted);
  const isCorrected = Boolean(opened.contests) || stream.some((entry) => !kept.has(entry));
  return { ...version, rules, shoe, reveals, firstUsedBy, isCorrected, copy };
}

/** Check that a player's copy has their bets and no others, and proves all that it must. */
function playersCopy(head, { player, left_out, abridged, needs_other_bets }, stream, counted) {
  const unproved = abridged.find((standIn) => standIn.position < 1n || standIn.position > head.size || !mayStandIn(standIn));
  if (unproved) throw new NotProved(`its event at position ${unproved.position} has no proof`);
  const isABet = ({ topic }) => topic === "bet-placed/1" || topic === "bet-placed-behind/1";
  if (!counted.some(isABet) || stream.filter(isABet).some(({ event }) => event.player !== player)) {
    throw new NotProved("it does not hold the bets of its player, and of nobody else");
  }
  return { player, leftOut: left_out, abridged: abridged.map(({ topic }) => topic), needsOtherBets: needs_other_bets };
}

/** Whether a copy may give this event without a proof. */
function mayStandIn(stored) {
  const [allowed, { event }] = [lookUp(DECLARED.standIns, stored.topic), decode(stored)];
  return allowed && stored.stream.startsWith(allowed.stream_prefix) && Object.entries(allowed.blanks).every(([field, blank]) => isSame(event[field], blank));
}

/** Whether the stream's name is that of some version of the round that was opened. */
function isStreamOf(name, { source, round }) {
  const [number] = name.slice(`round/${source}/`.length).split("/", 1);
  return /^(0|[1-9]\d{0,8})$/.test(number) && name === `round/${source}/${number}/${round}`;
}

function takeReveals(streams, seeds, retracted) {
  const reveals = streams.take(`seed/${seeds.commitment}`).filter(({ topic }) => topic === "seed-revealed/1").map(({ event }) => event);
  const gone = new Set([...retracted, ...streams.takeRetractions(reveals.map(({ origin }) => origin.import_id))]);
  return reveals.filter(({ origin }) => !gone.has(origin.import_id));
}

/** Return the id of the earlier round that had the same seeds and nonce. */
function takeFirstUse(streams, name, ownOpening, seeds) {
  const [{ position, event: other }, seeded] = streams.takeAsStored(name).map(decode);
  const isAnother = other.source === ownOpening.event.source && other.round !== ownOpening.event.round;
  if (!(isAnother && position < ownOpening.position && isStreamOf(name, other) && isSame(seeded.event, seeds))) {
    throw new NotProved(`${quoted(name)} is not an earlier round with the same seeds and nonce`);
  }
  return other.round;
}

async function rulesFrom([adopted, ...others], digest) {
  const isOneAdoption = adopted?.topic === "ruleset-adopted/1" && !others.length;
  if (!isOneAdoption || toHex(await sha256(utf8(sortedJson(adopted.parsed.get("rules"))))) !== digest) {
    throw new NotProved("the ruleset that the round was played under is left out");
  }
  return adopted.event.rules;
}

/** Write parsed JSON with its keys in order, which is the text that a ruleset's digest is of. */
function sortedJson(value) {
  if (value instanceof Map) return `{${[...value.keys()].sort().map((key) => `"${key}":${sortedJson(value.get(key))}`)}}`;
  if (Array.isArray(value)) return `[${value.map(sortedJson)}]`;
  return typeof value === "bigint" ? `${value}` : JSON.stringify(value);
}
