// Compares a round's cards with the shuffle that was committed to, as `replay.shuffles` does.

const RANKS = [..."A23456789TJQK"];
const WORD_VALUES = 2 ** 32;

const deckOf = (suits) => [...suits].flatMap((suit) => RANKS.map((rank) => rank + suit));
const decksOf = (suits, count) => Array.from({ length: count }, () => deckOf(suits)).flat();
const isUnbiased = (word, choices) => word < WORD_VALUES - (WORD_VALUES % choices);
const cardInWords = ([rank, suit]) => DECLARED.ranks[rank] + (suit ? ` of ${DECLARED.suits[suit][0]}` : "");
const cardsInWords = (cards) => cards.map((card) => `the ${cardInWords(card)}`).join(", ");

const matches = (words) => ({ state: "matches", words });
const notChecked = (words) => ({ state: "unchecked", words });
const fails = (words) => ({ state: "fails", words });

async function hmac(key, message) {
  // WebCrypto refuses an empty key. HMAC pads a key with zeros, so one zero is the same key.
  const bytes = key.length ? key : new Uint8Array(1);
  const imported = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", imported, utf8(message)));
}

async function hmacWords(key, message) {
  const view = new DataView((await hmac(key, message)).buffer);
  return Array.from({ length: 8 }, (_, at) => view.getUint32(4 * at));
}

/** Return the state of the round's shuffle ("matches", "unchecked" or "fails"), with the reason and the facts. */
async function checkShuffle(proven) {
  const results = [];
  if (!proven.opened.origin) results.push(await checkTablesShuffle(proven));
  if (proven.record.seeds) results.push(await checkSuppliersShuffle(proven));
  const none = notChecked("The record has no commitment to a shuffle, so nothing here shows how the cards were chosen.");
  return results.find(({ state }) => state === "fails") ?? results[0] ?? none;
}

// The built-in table

const SHOE_LETTERS = { "shoe-committed/1": "C", "player-seed-added/1": "p", "shoe-shuffled/1": "S", "shoe-retired/1": "R" };

async function checkTablesShuffle(proven) {
  if (!proven.shoe) return fails("The round does not say which shoe it was dealt from.");
  const all = (letter) => proven.shoe.filter(({ topic }) => SHOE_LETTERS[topic] === letter);
  const shoe = {
    letters: proven.shoe.map(({ topic }) => SHOE_LETTERS[topic] ?? "?").join(""),
    committed: all("C")[0]?.event,
    playerSeeds: all("p").map(({ event }) => event),
    shuffled: all("S").at(-1),
    retired: all("R")[0],
  };
  const facts = [
    ["Commitment", shoe.committed?.commitment],
    ...shoe.playerSeeds.map(({ player, seed }) => ["Player's seed", `From ${player || "another player"}: “${seed}”`]),
    ["Table's seed", shoe.retired?.event.seed],
  ];
  return { ...(faultInCommitment(proven, shoe) ?? (await compareWithShoe(proven, shoe))), facts };
}

function faultInCommitment({ opened, counted, rules }, { letters, committed, shuffled, retired }) {
  if (!committed || !(shuffled?.position <= counted[0].position)) return fails("The table had not committed to the shuffle before the bets.");
  if (!/^Cp*S?R?$/.test(letters)) return fails("The shoe's seeds were changed after its shuffle, or its events are out of order.");
  if (committed.shoe !== opened.shoe || committed.table !== opened.table) return fails("The commitment was made for another shoe or table.");
  if (committed.decks !== rules.decks) return fails(`The rules have ${rules.decks} decks, and the shoe had ${committed.decks}.`);
  if (opened.cards_before === null || opened.cards_before < 0n) return fails("The round does not say where in the shoe it began.");
  if (!retired) return notChecked("The shoe's seed was still secret when this file was made. Ask for a new file once the shoe is finished.");
  const ending = counted.find(({ topic }) => ENDINGS.includes(topic));
  if (!(ending?.position <= retired.position)) return fails("The table retired the shoe before this round was over.");
  if (retired.event.seed === null) return fails("The table retired the shoe without revealing its seed, so no card can be checked.");
}

async function compareWithShoe({ opened, counted, rules }, { committed, playerSeeds, retired }) {
  const { seed, cards_dealt: dealtInAll } = retired.event;
  if (!/^[0-9a-f]{64}$/.test(seed) || toHex(await sha256(fromHex(seed))) !== committed.commitment) {
    return fails("The seed that the table revealed is not the one that it had committed to.");
  }
  const cards = counted.filter(({ topic }) => topic === "card-dealt/1").map(({ event }) => event.card);
  const [start, size] = [opened.cards_before, 52n * committed.decks];
  const end = start + BigInt(cards.length);
  const [share, decimals] = decimalFrom(rules.cut_card);
  if (start && start * 10n ** BigInt(decimals) >= share * size) return fails(`The round began at card ${start + 1n} of the shoe, when a new shuffle was due.`);
  if (end > size) return fails(`The round goes on to card ${end} of a shoe of ${size}.`);
  const due = (await shuffledShoe(seed, playerSeeds, Number(committed.decks))).slice(Number(start));
  const wrong = cards.findIndex((card, at) => card !== due[at]);
  if (wrong >= 0) {
    const dealt = cards[wrong] === FACE_DOWN.card ? "a hidden card" : cardsInWords([cards[wrong]]);
    return fails(`Card ${start + BigInt(wrong + 1)} of the committed shuffle is ${cardsInWords([due[wrong]])}, and the table dealt ${dealt}.`);
  }
  if (dealtInAll < end) return fails(`The shoe was retired after ${dealtInAll} cards, and this round ended at card ${end}.`);
  return matches(
    "The table's seed fits the commitment that it made before the bets, and that shuffle deals these cards." +
      (start ? " Only the shoe's other rounds can show that no card was skipped before this one." : "") +
      (playerSeeds.length ? " A seed of your own protects you only if it is the last one below." : " No player added a seed, so the table alone decided the order."),
  );
}

async function shuffledShoe(seed, playerSeeds, decks) {
  let key = fromHex(seed);
  for (const added of playerSeeds) key = await hmac(key, `seed:${added.seed}`);
  const shoe = decksOf("SHDC", decks);
  for (let place = 0, block = 0, words = []; place < shoe.length - 1; ) {
    if (!words.length) words = await hmacWords(key, `block:${block++}`);
    const [word, choices] = [words.shift(), shoe.length - place];
    if (!isUnbiased(word, choices)) continue;
    const other = place + (word % choices);
    [shoe[place], shoe[other]] = [shoe[other], shoe[place]];
    place++;
  }
  return shoe;
}

// Suppliers. `cards` gives at least `count` cards in the order dealt, or null if the scheme cannot use the seed.
// `draws` gives the round's cards in that order, in groups within which the order is not known.

const singly = (cards) => cards.map((card) => [card]);

const SCHEMES = {
  stake: {
    async cards(seed, { client_seed, nonce }, count) {
      const deck = [..."23456789TJQKA"].flatMap((rank) => [..."DHSC"].map((suit) => rank + suit));
      const cards = [];
      for (let block = 0; cards.length < count; block++) {
        for (const word of await hmacWords(utf8(seed), `${client_seed}:${nonce}:${block}`)) cards.push(deck[Math.floor((word * 52) / WORD_VALUES)]);
      }
      return cards;
    },
    draws([one, two], [up, hole, ...drawn]) {
      const first = two ? [[one[0], two[0]]] : singly(one.slice(0, 2));
      const later = two ? [[...one.slice(1), ...two.slice(1)]] : singly(one.slice(2));
      return [...first, [up], [hole], ...later, ...singly(drawn)];
    },
  },
  liqd: {
    async cards(seed, { client_seed, nonce }) {
      if (!/^([0-9a-fA-F]{2})+$/.test(seed)) return null;
      const [key, shoe] = [fromHex(seed), decksOf("CHSD", 8)];
      for (let place = shoe.length - 1; place > 0; place--) {
        const word = (await hmacWords(key, `${client_seed}:${nonce}:${place}`)).find((one) => isUnbiased(one, place + 1));
        if (word === undefined) return null;
        const other = word % (place + 1);
        [shoe[place], shoe[other]] = [shoe[other], shoe[place]];
      }
      return shoe;
    },
    draws([one, two], [up, hole, ...drawn]) {
      const [first, second, ...later] = two ? [one[0], two[0], one[1], two[1], ...two.slice(2), ...one.slice(2)] : one;
      return singly([first, up, second, hole, ...later, ...drawn]);
    },
  },
};

async function checkSuppliersShuffle(proven) {
  const { record, reveals, opened } = proven;
  const { scheme, commitment, client_seed, nonce } = record.seeds;
  let fittingSeed;
  for (const { seed } of reveals) {
    if (toHex(await sha256(utf8(seed))) === commitment) fittingSeed ??= seed;
  }
  // An open round's seed would give its hole card away.
  const seed = record.status === "open" ? undefined : fittingSeed || reveals.find(({ source }) => source === opened.source)?.seed;
  const facts = [["Scheme", scheme], ["Commitment", commitment], ["Client's seed", `“${client_seed}”`], ["Nonce", `${nonce}`], ["Server's seed", seed]];
  return { ...(await compareWithSeeds(proven, seed, seed === fittingSeed)), facts };
}

async function compareWithSeeds({ record, firstUsedBy }, seed, seedFits) {
  const scheme = lookUp(SCHEMES, record.seeds.scheme);
  if (!scheme) return notChecked("This page does not know the supplier's way of shuffling.");
  const boxes = [...record.boxes.values()];
  if (firstUsedBy && boxes.some((box) => box.hands.some((hand) => hand.cards.length))) {
    return fails(`The earlier round ${quoted(firstUsedBy)} was dealt from the same seeds and nonce.`);
  }
  if (seed === undefined) return notChecked("This file does not have the server's seed. Ask for a new file once the round is over and the seed is revealed.");
  if (!seedFits) return fails("The server's seed that was revealed does not fit its commitment.");
  if (!canBeCompared(record, boxes)) {
    return notChecked("The seed fits its commitment, but cards can be compared only in a settled round of one box and at most two hands, with every card known in full.");
  }
  const draws = scheme.draws(boxes[0].hands.map((hand) => hand.cards), record.dealer);
  const shuffled = await scheme.cards(seed, record.seeds, draws.flat().length);
  if (!shuffled) return notChecked("The seed fits its commitment, but does not have the form that the supplier's shuffle needs.");
  let dealt = 0;
  for (const cards of draws) {
    const due = shuffled.slice(dealt, (dealt += cards.length));
    // A hole card that is not in the record still takes its place in the deal.
    if (cards[0] && !isSame([...cards].sort(), [...due].sort())) {
      const places = cards.length > 1 ? `cards ${dealt - cards.length + 1} to ${dealt}` : `card ${dealt}`;
      return fails(`As ${places} the seeds deal ${cardsInWords(due) || "nothing"}, and the round has ${cardsInWords(cards)}.`);
    }
  }
  return matches("The server's seed fits its commitment, and the seeds deal these cards.");
}

function canBeCompared({ status, dealer, unknown }, [box, ...others]) {
  if (status !== "settled" || others.length || box.hands.length > 2 || !dealer.length || unknown.length || box.unknown.length) return false;
  const isInFull = (card) => /^[A2-9TJQK][SHDC]$/.test(card);
  return dealer.every(isInFull) && box.hands.every(({ cards }) => cards.length >= 2 && cards.every(isInFull));
}
