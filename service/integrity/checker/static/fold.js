// Builds a round's record from its events, as `domain.rounds.fold` does. No rule of the game is applied.

const CORRECTIONS = ["round-contested/1", "version-accepted/1", "version-replaced/1"];
const ENDINGS = ["round-closed/1", "round-voided/1", "round-voided/2"];

/** Return what an event refers to, or refuse the round if it is not there or is not so. */
function fitting(found) {
  if (!found) throw new Unreadable("it is as sealed, but one of its events does not fit those before it");
  return found;
}

const newHand = (stake = 0n, cards = []) => ({ cards, decisions: [], stake, paid: null });

/** Return a box, or a bet behind one. With no bet it is a box that has cards only. */
function newBox(number, { player = "", currency = "XXX", digits = 2n, stake = 0n } = {}) {
  return {
    number, player, currency, digits, bet: stake, hands: [newHand(stake)],
    pairs: null, insurance: null, otherBets: [], paid: null, paidIncludesInsurance: false,
    insuranceDeclined: false, stakesDerived: false, behind: new Map(), unknown: [],
  };
}

const boxOf = (record, event) => fitting(record.boxes.get(event.box));
const handOf = (box, number) => fitting(box.hands[Number(number) - 1]);
const behindOf = (record, event) => fitting(boxOf(record, event).behind.get(event.player));

function addBox(record, box) {
  fitting(!record.boxes.has(box.number));
  record.boxes.set(box.number, box);
}

function placeSideBet(box, { bet, name, stake }) {
  const placed = { name, stake, paid: null };
  if (bet === "other") box.otherBets.push(placed);
  else box[bet] = fitting(!box[bet]) && placed;
}

function changeStake(box, { hand, amount }) {
  handOf(box, hand).stake += amount;
}

function settle(box, event) {
  let bet = box;
  if (event.bet === "other") bet = box.otherBets[Number(event.number) - 1];
  else if (event.bet !== "main") bet = (event.bet === "pairs" || !box.paidIncludesInsurance) && box[event.bet];
  else if (event.hand) bet = box.paid === null && handOf(box, event.hand);
  else {
    fitting(box.hands.every((hand) => hand.paid === null));
    if (event.with_insurance) box.paidIncludesInsurance = fitting(box.insurance?.paid === null);
  }
  fitting(bet && bet.paid === null);
  bet.paid = event.paid;
}

function voidRound(record, reason, { dealer_looked }) {
  Object.assign(record, { status: "void", reason, dealerLooked: dealer_looked });
}

const WHILE_OPEN = {
  "round-seeded/1": (record, event) => (record.seeds = fitting(!record.seeds) && event),
  "round-tagged/1": () => {},
  "dealer-looked/1": () => {},
  "bet-placed/1": (record, event) => addBox(record, newBox(event.box, event)),
  "box-dealt-in/1": (record, event) => addBox(record, newBox(event.box)),
  "side-bet-placed/1": (record, event) => placeSideBet(boxOf(record, event), event),
  "side-bet-placed-behind/1": (record, event) => placeSideBet(behindOf(record, event), event),
  "stake-changed/1": (record, event) => changeStake(boxOf(record, event), event),
  "stake-changed-behind/1": (record, event) => changeStake(behindOf(record, event), event),
  "bet-settled/1": (record, event) => settle(boxOf(record, event), event),
  "bet-settled-behind/1": (record, event) => settle(behindOf(record, event), event),
  "insurance-declined/1": (record, event) => (boxOf(record, event).insuranceDeclined = true),
  "stakes-derived/1": (record, event) => (boxOf(record, event).stakesDerived = true),
  "round-continued/1": (record, event) => (record.time ??= event.played_at),
  "part-recorded/1": (record, event) => (record.isPartial = fitting(!record.boxes.size) && !event.is_whole),
  "round-closed/1": (record) => (record.status = fitting(record.boxes.size) && "settled"),
  "round-voided/1": (record, event) => voidRound(record, event.reason, event),
  "round-voided/2": (record, event) => voidRound(record, "", event), // It has only a hash of its reason.

  "bet-placed-behind/1"(record, event) {
    const box = boxOf(record, event);
    fitting(!box.behind.has(event.player) && box.hands.length === 1);
    box.behind.set(event.player, newBox(event.box, event));
  },
  "not-understood/1"(record, { box, behind, what, word }) {
    const subject = behind ? behindOf(record, { box, player: behind }) : box ? boxOf(record, { box }) : record;
    subject.unknown.push({ what, word });
  },
  "card-dealt/1"(record, event) {
    if (event.to === "hand") handOf(boxOf(record, event), event.hand).cards.push(event.card);
    else if (event.to === "draw") record.dealer.push(fitting(record.dealer.length >= 2) && event.card);
    else {
      record[event.to] = fitting(!record[event.to]) && event.card;
      if (record.up) record.dealer = record.hole ? [record.up, record.hole] : [record.up];
    }
  },
  "decision-made/1"(record, event) {
    (handOf(boxOf(record, event), event.hand).decisions ??= []).push({ action: event.action, by: event.by });
  },
  "decisions-omitted/1"(record, event) {
    const hand = handOf(boxOf(record, event), event.hand);
    fitting(!hand.decisions?.length);
    hand.decisions = null;
  },
  "hand-split/1"(record, event) {
    const box = boxOf(record, event);
    fitting(Number(event.new_hand) === box.hands.length + 1);
    const cards = event.from_hand ? [fitting(handOf(box, event.from_hand).cards.splice(1, 1)[0])] : [];
    box.hands.push(newHand(0n, cards));
    for (const bet of box.behind.values()) bet.hands.push(newHand());
  },
};

/** Return the record of a round. `events` are those after its opening. */
function fold(opened, events) {
  const record = {
    status: "open", reason: null, time: opened.played_at, table: opened.table, shoe: opened.shoe,
    boxes: new Map(), dealer: [], dealerLooked: null, seeds: null, isPartial: false, unknown: [],
  };
  for (const { topic, event } of events) {
    if (!CORRECTIONS.includes(topic)) fitting(record.status === "open" && lookUp(WHILE_OPEN, topic))(record, event);
  }
  return record;
}

const sideBetsOf = (box) => [box.insurance, box.pairs, ...box.otherBets].filter(Boolean);
const sumOf = (bets, key) => bets.reduce((sum, bet) => sum + (bet[key] ?? 0n), 0n);
const stakedInAll = (box) => sumOf([...box.hands, ...sideBetsOf(box)], "stake");
const paidInAll = (box) => sumOf([box, ...box.hands, ...sideBetsOf(box)], "paid");
