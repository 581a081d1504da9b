// Works out which events of a round's stream still count, as `domain.rounds.versions` does.

const STARTS_A_SECTION = ["round-opened/1", "round-continued/1", "part-recorded/1", ...CORRECTIONS];

/** Return the imports whose retraction removes the section that this event begins. */
function importsBehind({ topic, event }) {
  if (!STARTS_A_SECTION.includes(topic)) return [];
  return [...(event.rests_on ?? []), ...(event.origin ? [event.origin.import_id] : []), ...(event.import_id ? [event.import_id] : [])];
}

/** Split a stream into the sections that a retraction removes as a whole. */
function sectionsOf(stream) {
  const sections = [];
  for (const entry of stream) {
    if (STARTS_A_SECTION.includes(entry.topic)) sections.push([]);
    sections.at(-1).push(entry);
  }
  return sections;
}

/** Return the opening that the round would have if this were its only part. */
function openingAsIn({ origin, recorded_at, ruleset, own_rules, played_at, table, shoe }, opened) {
  return { ...opened, origin, recorded_at, ruleset, own_rules, played_at, table, shoe };
}

/**
 * Return a round's opening, the events that count and its record, or null if this version does not stand.
 * `stream` starts with the opening, and `retracted` is a set of imports.
 */
function standingVersion(stream, retracted) {
  let opened = stream[0].event;
  let stands = !opened.contests;
  let counted = [];
  for (const section of sectionsOf(stream)) {
    const [{ topic, event }] = section;
    if (section[0] !== stream[0] && importsBehind(section[0]).some((name) => retracted.has(name))) continue;
    if (topic === "part-recorded/1" && event.replaced_by.some((name) => !retracted.has(name))) continue;
    if (topic === "version-replaced/1") stands = false;
    if (topic === "version-accepted/1") {
      stands = true;
      counted = counted.filter((entry) => entry.topic !== "round-contested/1");
    }
    for (const entry of section) counted.push(entry);
  }
  if (!stands) return null;
  if (stream[1]?.topic !== "part-recorded/1") {
    return retracted.has(opened.origin?.import_id) ? null : { opened, counted, read: () => fold(opened, counted.slice(1)) };
  }
  const parts = sectionsOf(counted).filter(([first]) => first.topic === "part-recorded/1");
  if (!parts.length) return null;
  opened = openingAsIn(parts[0][0].event, opened);
  const readParts = () => joinParts(parts.map((part) => fold(openingAsIn(part[0].event, opened), part)));
  return { opened, counted, read: parts.length > 1 ? readParts : () => fold(opened, counted.slice(1)) };
}
