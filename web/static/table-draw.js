// Draws one frame of a round on the felt. Cards and hands that stay keep their elements, so only new ones move.

const RESULTS = {
  blackjack: "Blackjack", win: "Win", "stand-off": "Stand off", "too-many": "Too Many", lose: "Lose",
  surrender: "Surrender", void: "Void", perfect: "Perfect pair", coloured: "Coloured pair", mixed: "Mixed pair",
};
const WINNING = ["blackjack", "win", "perfect", "coloured", "mixed"];
const RANKS = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const SUITS = { S: "spades", H: "hearts", D: "diamonds", C: "clubs" };
const MAX_CHIPS_IN_A_PILE = 6;

const withCommas = (amount) => amount.replace(/^\d+/, (whole) => BigInt(whole).toLocaleString("en"));
const chipLabel = (amount) => withCommas(amount).replace(/\.0+$/, "");
const inMinorUnits = (amount) => BigInt(amount.replace(".", ""));

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function setChildCount(parent, count, make) {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(make());
  return [...parent.children];
}

export function drawFrame(table, { meters, dealer, boxes, turn }, mayRemove) {
  for (const meter of table.querySelectorAll("[data-meter]")) {
    meter.textContent = withCommas(meters[meter.dataset.meter]);
  }
  drawCards(table, table.querySelector(".house"), dealer);
  for (const seat of table.querySelectorAll(".seat")) {
    const box = boxes.find((candidate) => candidate.box === Number(seat.dataset.seat));
    const activeHand = turn && turn.box === box?.box ? turn.hand : 0;
    seat.classList.toggle("to-act", activeHand > 0);
    drawHands(table, seat, box?.hands ?? [], activeHand);
    for (const spot of seat.querySelectorAll(".spot")) {
      const stake = spot.dataset.spot === "main" ? box?.main : box?.pairs?.stake;
      drawSpot(table, spot, stake, mayRemove);
      const bets = spot.dataset.spot === "main" ? box?.hands : box?.pairs && [box.pairs];
      spot.classList.toggle("swept", Boolean(bets?.length) && bets.every(({ paid }) => paid && !inMinorUnits(paid)));
    }
    seat.querySelector(".pairs")?.classList.toggle("closed", !box || box.hands.length > 0);
    drawSideBet(seat.querySelector("[data-side=pairs]"), box?.pairs, "");
    drawSideBet(seat.querySelector("[data-side=insurance]"), box?.insurance, "Insurance");
  }
}

function drawHands(table, seat, hands, activeHand) {
  const make = () => {
    const hand = element("div", "hand");
    hand.role = "group";
    hand.append(element("div", "fan"), element("span", "total"), element("p", "result"));
    return hand;
  };
  seat.style.setProperty("--hands", Math.max(hands.length, 1));
  setChildCount(seat.querySelector(".held"), hands.length, make).forEach((place, index) => {
    place.ariaLabel = `Hand ${index + 1}`;
    place.ariaCurrent = String(activeHand === index + 1);
    drawCards(table, place, hands[index]);
    const { result, stake } = hands[index];
    if (result === "blackjack") place.querySelector(".total").textContent = "21";
    drawResult(place.querySelector(".result"), hands[index], RESULTS[result]);
    // The box's pile holds all its hands' stakes together.
    if (!result && hands.length > 1) place.querySelector(".result").append(inMinorUnits(stake) ? withCommas(stake) : "free hand");
  });
}

function drawCards(table, place, { cards, total }) {
  setChildCount(place.querySelector(".fan"), cards.length, () => new Image(72, 100)).forEach((image, index) => {
    const card = cards[index];
    if (image.dataset.card === card) return;
    if (image.dataset.card === "back") image.className = "turned";
    image.dataset.card = card;
    image.src = table.dataset.card.replace("CARD", card);
    image.alt = card === "back" ? "face down" : `${RANKS[card[0]] ?? card[0]} of ${SUITS[card[1]]}`;
    image.draggable = false;
  });
  Object.assign(place.querySelector(".total"), { textContent: total ?? "", hidden: !total });
}

function drawSpot(table, spot, stake, mayRemove) {
  const [ring, pile] = [spot.querySelector(".ring"), spot.querySelector(".pile")];
  ring.ariaLabel = `${ring.dataset.label}: ${stake ? chipLabel(stake) : "no bet"}`;
  spot.querySelector(".off").hidden = !(stake && mayRemove);
  pile.hidden = !stake;
  if (!stake || pile.dataset.stake === stake) return;
  pile.dataset.stake = stake;
  const chips = [];
  let left = inMinorUnits(stake);
  for (const input of [...table.querySelectorAll(".token input")].reverse()) {
    for (; left >= inMinorUnits(input.value) && chips.length < MAX_CHIPS_IN_A_PILE; left -= inMinorUnits(input.value)) {
      chips.push(input.parentElement.dataset.colour);
    }
  }
  pile.replaceChildren(
    ...(chips.length ? chips : ["0"]).map((colour, height) => {
      const chip = element("span", "token");
      chip.dataset.colour = colour;
      chip.style.setProperty("--height", height);
      return chip;
    }),
  );
  pile.lastChild.append(element("span", "", chipLabel(stake)));
}

function drawSideBet(place, bet, name) {
  const title = name || (bet?.result === "lose" ? "No pair" : bet?.result === "void" ? "Pairs" : RESULTS[bet?.result]);
  if (bet && !bet.result && name) {
    place.dataset.result = "";
    place.replaceChildren(element("b", "", name), " ", element("span", "", withCommas(bet.stake)));
  } else drawResult(place, bet ?? {}, title);
}

function drawResult(place, { result, stake, paid }, title) {
  place.dataset.result = !result ? "" : WINNING.includes(result) ? "won" : inMinorUnits(paid) ? "back" : "lost";
  if (!result) return place.replaceChildren();
  const words = { won: `${withCommas(paid)} paid`, back: `${withCommas(paid)} back`, lost: `${withCommas(stake)} lost` };
  const amount = inMinorUnits(stake) || inMinorUnits(paid) ? words[place.dataset.result] : "free hand";
  place.replaceChildren(element("b", "", title), " ", element("span", "", amount));
}

export function drawShoes(panel, shoes) {
  for (const place of panel.querySelectorAll(".shoe")) {
    const shoe = shoes.find(({ state }) => state === place.dataset.shoe);
    place.hidden = !shoe;
    if (!shoe) continue;
    const opens = shoes.some(({ state }) => state === "in-play") ? "" : ", opened by the next deal";
    const progress = shoe.state === "next" ? opens : `, ${shoe.cards_dealt} cards dealt`;
    place.querySelector("h3 span").textContent = shoe.shoe + progress;
    const facts = [
      ["commitment", shoe.commitment],
      ...shoe.player_seeds.map(({ seed }) => ["your seed", seed]),
      ...(shoe.state === "retired" ? [["table's seed", shoe.seed ?? "lost"]] : []),
    ];
    place.querySelector("dl").replaceChildren(
      ...facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "code", value)]),
    );
  }
}
