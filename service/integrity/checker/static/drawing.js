// Draws what was proved. All that comes from the file reaches the page through `element`, and only as text.

const MAX_SHOWN = 50; // Bets, or other boxes, at one time.
const ACTIONS = { "even-money": "took even money", "cash-out": "cashed out", stand: "stood", double: "doubled", surrender: "surrendered" };

/** Spell out the characters that cannot be seen, or that would turn the text around them backwards. */
function visible(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (hidden) => `[U+${hidden.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}]`);
}

/** Make an element from a name such as "p.quiet". Children may be nested in lists, and empty ones are left out. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  for (const child of children.flat(Infinity)) if (child) made.append(isText(child) ? visible(child) : child);
  return made;
}

const paragraph = (...children) => element("p", children);
const theirWords = (text) => element("bdi", text);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${Number(count) === 1 ? "" : "s"}`;
const timeInWords = (time) => `${time.toISOString().slice(0, 19).replace("T", " ")} UTC`;
const drawBox = (style, heading, ...children) => element(`section.box${style}`, element("h2", heading), children);
const drawFacts = (facts) => element("dl", facts.map(([name, value]) => value && [element("dt", name), element("dd", theirWords(value))]));

function drawRefusal(what, error) {
  if (error instanceof NotProved) {
    return drawBox(".bad", "The evidence does not hold",
      paragraph(`The check failed because ${error.message}.`),
      paragraph("Do not rely on this file. See that you have the right key, and ask the casino for the file again."));
  }
  const cause = error instanceof Unreadable ? `Cannot read ${what}: ${error.message}.` : `This browser could not finish with ${what}: ${error.message}`;
  return drawBox(".bad", "Nothing was checked", paragraph(cause));
}

function drawOutcome({ head, opened, counted, copy }, shuffle) {
  const conflicts = counted.filter(({ topic }) => topic === "round-contested/1").length;
  const isShuffleWrong = shuffle.state === "fails";
  return [
    drawBox(isShuffleWrong ? ".bad" : "", isShuffleWrong ? "The record is as sealed, but its shuffle fails the check" : "The record is as the casino sealed it",
      paragraph(`The key that you gave sealed this round in a journal of ${plural(head.size, "event")}. `,
        "That counts only if it is the key that the casino publishes."),
      paragraph(element("strong", "This does not say that you were paid correctly."),
        " This page does not referee the play or the payments. Compare them with the rules below, or ask someone who can run cutcard verify-evidence."),
      opened.origin && paragraph("The round came from a game's own records. The seal shows what they said, not that it is true.")),
    conflicts && drawBox(".caution", "There is a conflict on record",
      paragraph(`The game sent this round again with other content, ${plural(conflicts, "time")}. The version below is the one that stands.`)),
    copy && drawCopy(copy),
  ];
}

function drawCopy({ player, leftOut, abridged, needsOtherBets }) {
  const kinds = [...new Set(abridged)].map((topic) => element("li", `${DECLARED.standIns[topic].in_words}.`.replace(/^./, (first) => first.toUpperCase())));
  return drawBox("", ["This is the copy of ", theirWords(quoted(player))],
    paragraph(leftOut ? `It leaves out ${plural(leftOut, "event")}, listed as other players' bets, payments or conflicts, or the casino's tags.` : "It leaves out no event."),
    kinds.length && element("details", element("summary", `It shortens ${plural(abridged.length, "event")}`), element("ul", kinds)),
    (leftOut || kinds.length) && paragraph("The seal does not prove what is left out or shortened. That it hides no card or decision, and no money of yours, ",
      "rests on the list of contents that the casino signed. If that list were false, the whole round's evidence would show it to an adjudicator."),
    needsOtherBets && paragraph("The casino has signed that this round cannot be refereed for you without other players' bets. An adjudicator can ask for the whole round's evidence."));
}

/** Say what a copy's stand-ins in these streams claim, beside what that bears on. */
function drawUnproved(copy, ...streamPrefixes) {
  const standIns = [...new Set(copy?.abridged)].map((topic) => DECLARED.standIns[topic]);
  const claims = standIns.filter(({ claim, stream_prefix }) => claim && streamPrefixes.includes(stream_prefix));
  return claims.map(({ claim }) => element("p.box.caution.unproved", DECLARED.unproved.replace("{}", claim)));
}

function drawShuffle({ state, words, facts }, copy) {
  const [style, heading] = {
    matches: ["", "The cards match the committed shuffle"],
    unchecked: [".caution", "The shuffle was not checked"],
    fails: [".bad", "The shuffle fails the check"],
  }[state];
  return drawBox(style, heading, paragraph(words), drawUnproved(copy, "shoe/"),
    state === "matches" && paragraph("Compare the commitment with the one that you were shown before you bet. This page cannot know that."),
    facts && element("details", element("summary", "The commitment and the seeds"), drawFacts(facts)));
}

function drawCard(card) {
  const [rank, suit] = card;
  const isFaceDown = card === FACE_DOWN.card;
  const face = isFaceDown ? "?" : ({ T: "10", X: "10-value" }[rank] ?? rank) + (suit ? DECLARED.suits[suit][1] : "");
  const drawn = element(`span.card${suit === "H" || suit === "D" ? ".red" : ""}`, face);
  drawn.setAttribute("role", "img");
  drawn.setAttribute("aria-label", isFaceDown ? "a card face down" : cardInWords(card));
  return drawn;
}

const drawCards = (cards) => element("p.cards", cards.length ? cards.map(drawCard) : "No cards are recorded.");

function drawUnknown(unknown) {
  const words = unknown.map(({ what, word }) => (word !== DECLARED.withheld ? `the ${what} ${quoted(word)}` : `a ${what}`));
  return words.length && element("p.box.caution", `Cutcard did not understand this in the game's record: ${words.join(", ")}. What is shown may be incomplete.`);
}

function drawHands({ hands }) {
  const inWords = ({ action, by }) => (ACTIONS[action] ?? action) + (by === "system" ? " (chosen by the game)" : "");
  return hands.map(({ cards, decisions }, at) => {
    const played = decisions ? decisions.map(inWords).join(", ") || "none" : "not recorded";
    return [drawCards(cards), element("p.quiet.decisions", `${hands.length > 1 ? `Hand ${at + 1}. ` : ""}Decisions: ${played}.`)];
  });
}

/** Whether a player has only bets that were not understood. Their bet of nothing, and its place, are then the reader's. */
function lacksItsMainBet(box, bet) {
  const hasNone = !bet.bet && !bet.paid && bet.hands.every(({ stake, paid }) => !stake && !paid);
  return hasNone && bet.otherBets.length > 0 && [...box.unknown, ...bet.unknown].some(({ what }) => what === "bet");
}

function drawMoney(bet) {
  const money = (units) => withDecimals(units, Number(bet.digits));
  const heading = (scope, text) => Object.assign(element("th", text), { scope });
  const row = (name, stake, paid) => element("tr", heading("row", name), element("td", money(stake)), element("td", paid));
  const line = (name, { stake, paid }, otherwise = "not recorded") => row(name, stake, paid === null ? otherwise : money(paid));
  const together = bet.paid === null ? undefined : "see below";
  const rows = [
    ...bet.hands.map((hand, at) => line(bet.hands.length > 1 ? `Hand ${at + 1}` : "Main bet", hand, together)),
    bet.insurance && line("Insurance", bet.insurance, bet.paidIncludesInsurance ? together : undefined),
    together && element("tr", heading("row", "Paid as one sum"), element("td"), element("td", money(bet.paid))),
    bet.pairs && line("Perfect Pairs", bet.pairs),
    ...bet.otherBets.map((other) => line(["Side bet ", other.name && theirWords(quoted(other.name))], other)),
  ].filter(Boolean);
  const isUnpaid = [bet, ...bet.hands, ...sideBetsOf(bet)].every(({ paid }) => paid === null);
  const currency = bet.currency === "XXX" ? "No currency given" : theirWords(bet.currency);
  return element("table",
    element("thead", element("tr", heading("col", currency), heading("col", "Staked"), heading("col", "Came back"))),
    element("tbody", rows),
    rows.length > 1 && element("tfoot", row("In all", stakedInAll(bet), isUnpaid ? "not recorded" : money(paidInAll(bet)))));
}

/** Draw a player's box, or their bet behind a box. */
function drawBet({ box, bet }) {
  const isBehind = bet !== box;
  const hasNoMainBet = lacksItsMainBet(box, bet);
  return element("section.seat.bet",
    element("h3", theirWords(bet.player), `, ${hasNoMainBet ? "at" : isBehind ? "behind" : "on"} box ${box.number}`),
    drawHands(box),
    isBehind && !hasNoMainBet && element("p.quiet", "A bet behind follows the box's cards and decisions."),
    bet.insuranceDeclined && element("p.quiet", "Insurance was declined."),
    drawMoney(hasNoMainBet ? { ...bet, hands: [], paid: null } : bet),
    bet.stakesDerived && element("p.quiet", "The game did not give each stake, so they were worked out from the rules."),
    drawUnknown(isBehind ? [...box.unknown, ...bet.unknown] : bet.unknown));
}

/** Draw the first bets. A crowded round gets a field in which to find one player's. */
function drawBets(bets) {
  const list = element("div");
  function show(typed) {
    const exact = bets.filter(({ bet }) => bet.player === typed);
    const found = exact.length ? exact : bets.filter(({ bet }) => bet.player.includes(typed));
    const count = found.length > MAX_SHOWN ? `These are the first ${MAX_SHOWN} of ${plural(found.length, "bet")}.` : !found.length && "No player's bet was found.";
    list.replaceChildren(element("div", count && paragraph(count), found.slice(0, MAX_SHOWN).map(drawBet)));
  }
  show("");
  if (bets.length <= MAX_SHOWN) return list;
  const field = Object.assign(element("input"), { type: "search", autocapitalize: "none", spellcheck: false });
  field.addEventListener("input", () => show(field.value.trim()));
  return [element("label", "Find a player by their id", field), list];
}

function drawOtherBoxes(boxes) {
  const drawn = boxes.slice(0, MAX_SHOWN).map((box) => element("section.seat", element("h3", `Box ${box.number}`), drawHands(box), drawUnknown(box.unknown)));
  return boxes.length && element("details", element("summary", "The other boxes' cards"), drawn,
    boxes.length > MAX_SHOWN && paragraph(`These are the first ${MAX_SHOWN} of ${boxes.length.toLocaleString("en")}.`));
}

function drawRound({ opened, record, rules, isCorrected, copy }, shuffle) {
  const boxes = [...record.boxes.values()].sort((one, other) => ascending(one.number, other.number));
  const bets = boxes.flatMap((box) => [...(box.player ? [box] : []), ...box.behind.values()].map((bet) => ({ box, bet })));
  const reason = record.reason && record.reason !== DECLARED.withheld ? `The reason given is ${quoted(record.reason)}` : "This file does not have the reason";
  const status = { settled: "Settled", open: "Not finished when this file was made", void: `Void. ${reason}` };
  const dealer = record.status === "open" ? record.dealer.slice(0, 2).fill(FACE_DOWN.card, 1) : record.dealer;
  return [
    drawShuffle(shuffle, copy),
    element("h2", "The round"),
    drawFacts([
      ["Round", opened.round],
      ["Source", opened.source],
      ["Table", record.table],
      ["Played", record.time ? timeInWords(record.time) : "Not recorded"],
      ["Recorded", timeInWords(opened.recorded_at)],
      ["Money", opened.book === "play" && "Play money"],
      ["Status", status[record.status]],
    ]),
    isCorrected && paragraph("The casino has corrected its record of this round. Only what still counts is shown."),
    drawUnproved(copy, "round/", "retraction/"),
    record.isPartial && paragraph("The game's record has only some of the round's players."),
    drawUnknown(record.unknown),
    element("section.seat.dealer", element("h3", "The dealer"), drawCards(dealer)),
    drawBets(bets),
    element("p.quiet", "What came back includes the stake. It is what the record says, and does not show that the money reached an account."),
    drawOtherBoxes(boxes.filter((box) => !box.player && !box.behind.size)),
    element("h2", "The rules"),
    paragraph("The round was sealed with these rules. Are they those that you were offered?", opened.own_rules && " They came with the game's own record."),
    element("ul.rules", rulesInWords(rules).map((clause) => element("li", clause))),
  ];
}
