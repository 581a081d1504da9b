// Joins the records of a round that came in parts, as `domain.rounds.parts` does.

const PARTS_DISAGREE = { what: "form", word: "parts that disagree" };
const ONE_STAKE = { what: "form", word: "one stake for several hands" };
const TERMS_OF_A_BET = "player currency digits bet pairs insurance otherBets paid paidIncludesInsurance insuranceDeclined stakesDerived";

const lacksItsCards = (box) => !box.player && box.hands.every((hand) => !hand.cards.length);
const hasRoomFor = (box, other) => lacksItsCards(other) && (lacksItsCards(box) || other.hands.length <= box.hands.length);
const agreeIfBothSay = (ours, theirs) => ours === null || theirs === null || isSame(ours, theirs);
const allWords = (...lists) => [...new Map(lists.flat().map((one) => [`${one.what} ${one.word}`, one])).values()];
const moneyOf = (bet) => [TERMS_OF_A_BET.split(" ").map((key) => bet[key]), bet.hands.map(({ stake, paid }) => [stake, paid])];
const actionsOf = (hand) => hand.decisions?.map(({ action }) => action) ?? null;

/** Give a bet behind nothing on the hands that its record did not know of. */
function withHands(bet, count) {
  if (bet.hands.length >= count) return bet;
  const [first] = bet.hands;
  const unseen = Array.from({ length: count - bet.hands.length }, () => ({ ...newHand(), paid: first.paid === null ? null : 0n }));
  const mayBeASum = bet.hands.length === 1 && first.stake !== bet.bet;
  return { ...bet, hands: [...bet.hands, ...unseen], unknown: allWords(bet.unknown, mayBeASum ? [ONE_STAKE] : []) };
}

/** Whether one player's totals are the same, where a reader could not find one box's cards. */
function agreeButForMissingCards(ours, theirs) {
  const totalsOf = (box) => [box.player, box.currency, box.digits, stakedInAll(box), paidInAll(box)];
  const lacksCards = [ours, theirs].some((box) => box.unknown.length && !box.hands[0].cards.length);
  return lacksCards && !theirs.behind.size && isSame(totalsOf(ours), totalsOf(theirs));
}

function headersAgree(round, part) {
  return (
    ["dealer", "status", "reason"].every((key) => isSame(round[key], part[key])) &&
    ["table", "shoe", "seeds", "dealerLooked"].every((key) => agreeIfBothSay(round[key], part[key]))
  );
}

/** Whether a part's box and the round say the same of all that both have. */
function boxAgrees(round, box) {
  const known = round.boxes.get(box.number);
  if (!known) return true;
  const betsBehindAgree = [...box.behind.values()].every((bet) => {
    const ours = known.behind.get(bet.player) ?? bet;
    return isSame(moneyOf(withHands(ours, bet.hands.length)), moneyOf(withHands(bet, ours.hands.length)));
  });
  if (hasRoomFor(known, box) || hasRoomFor(box, known)) return betsBehindAgree;
  if (agreeButForMissingCards(known, box)) return true;
  const isSamePlay = (ours, at) => isSame(ours.cards, box.hands[at].cards) && agreeIfBothSay(actionsOf(ours), actionsOf(box.hands[at]));
  const moneyAgrees = !known.player || !box.player || isSame(moneyOf(known), moneyOf(box));
  return known.hands.length === box.hands.length && known.hands.every(isSamePlay) && moneyAgrees && betsBehindAgree;
}

/** Return the boxes and players of a part that the round lacks, and could take. */
function additions(round, part) {
  if (!headersAgree(round, part)) return [];
  return [...part.boxes.values()].flatMap((box) => {
    const known = round.boxes.get(box.number);
    if (!known) return [box];
    const cardsOnly = { ...newBox(box.number), hands: box.hands.map((hand) => ({ ...hand, stake: 0n, paid: null })), unknown: box.unknown };
    const behind = new Map([...box.behind].filter(([player]) => !known.behind.has(player)));
    const added = { ...(known.player ? cardsOnly : box), behind };
    const bringsCards = lacksItsCards(known) && !lacksItsCards(box);
    return (added.player || behind.size || bringsCards) && boxAgrees(round, added) ? [added] : [];
  });
}

/** Return one box from what the round knows of it and what a part says, apart from the bets behind. */
function joinedBox(known, box) {
  const unknown = allWords(known.unknown, box.unknown);
  if (lacksItsCards(known) || lacksItsCards(box)) {
    const isFuller = lacksItsCards(known) && (!lacksItsCards(box) || box.hands.length > known.hands.length);
    return { ...(isFuller ? box : known), unknown };
  }
  if (agreeButForMissingCards(known, box)) return known;
  const [withMoney, other] = known.player || !box.player ? [known, box] : [box, known];
  fitting(withMoney.hands.length === other.hands.length);
  const hands = withMoney.hands.map((hand, at) => ({ ...hand, decisions: hand.decisions ?? other.hands[at].decisions }));
  return { ...withMoney, hands, unknown };
}

function addPart(round, part, boxes) {
  if (part.time && !(round.time && round.time <= part.time)) round.time = part.time;
  for (const key of ["table", "shoe", "seeds", "dealerLooked"]) round[key] ??= part[key];
  round.unknown = allWords(round.unknown, part.unknown);
  for (const box of boxes) {
    const known = round.boxes.get(box.number);
    const behind = known?.behind ?? new Map();
    for (const [player, bet] of box.behind) {
      behind.set(player, { ...bet, unknown: allWords(bet.unknown, behind.get(player)?.unknown ?? []) });
    }
    round.boxes.set(box.number, { ...(known ? joinedBox(known, box) : box), behind });
  }
}

/** Return the record that these parts make together. Where two disagree, the earlier one's word is kept. */
function joinParts([round, ...others]) {
  for (const part of others) {
    const boxes = [...part.boxes.values()];
    if (headersAgree(round, part) && boxes.every((box) => boxAgrees(round, box))) {
      addPart(round, part, boxes);
      round.isPartial &&= part.isPartial;
    } else {
      const added = additions(round, part);
      if (added.length) addPart(round, part, added);
      round.unknown = allWords(round.unknown, [PARTS_DISAGREE]);
    }
  }
  for (const { behind, hands } of round.boxes.values()) {
    for (const [player, bet] of behind) behind.set(player, withHands(bet, hands.length));
  }
  return round;
}
