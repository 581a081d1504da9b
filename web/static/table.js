// Sends the player's moves, and shows what comes back. No rule of the game is known here.
import { listenForDrags } from "./table-drag.js";
import { drawFrame, drawShoes } from "./table-draw.js";

const FRAME_MS = 240;
const HOLD_MS = 300; // After a move, so that a double tap does not land on the next one.
const RUN_MS = 500; // Presses of one button that are closer together than this make a run.
const RETRY_MS = 1500;
const TIMEOUT_MS = 20000;
const UNRECORDED_MOVES = ["bet", "remove", "clear", "new-game", "repeat", "look"];
const FOCUS_ORDER = ["hit", "stand", "decline", "deal", "repeat", "sit"];

const table = document.querySelector("#table");
const shoes = document.querySelector("#shoes");
const latest = document.querySelector("#latest");
const buttons = [...document.querySelectorAll("[data-move]")];
const find = (selector) => table.querySelector(selector);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

// The table as the server last described it.
let current = { version: "", moves: [], bets: null };
let queue = Promise.resolve();
let pendingTasks = 0;
let isLocked = false;
let lastMove = null;
let run = {};
let failedMoves = 0;

// Moves of chips are queued. A move that is recorded blocks all others until it has been shown.
function send(move, details = {}) {
  if (isLocked) return move === "stand" && lastMove === "stand" && standAgain();
  lastMove = move;
  lock(!UNRECORDED_MOVES.includes(move));
  const before = failedMoves;
  // After a move that failed, the felt is not what the moves behind it were meant for.
  const make = (name, more) => failedMoves === before && makeMove({ move: name, version: current.version, bets: current.bets, ...more });
  const seed = move === "new-shoe" && shoes.querySelector("input").value.trim();
  const version = current.version;
  enqueue(async () => {
    if (seed) await make("seed", { version, seed }); // It was typed for the shoe that they ask for.
    await make(move, seed ? details : { version, ...details });
  });
}

// Stand alone may be pressed ahead, to pass over several boxes. Presses beyond the last are dropped.
function standAgain() {
  const before = failedMoves;
  const isStillMeant = () => failedMoves === before && current.moves.includes("stand");
  enqueue(() => isStillMeant() && makeMove({ move: "stand", version: current.version, bets: current.bets }));
}

// A second press is a double click if the browser says so, or the first is still being made. It then
// counts only if a third follows it.
function press(move, at, isDoubleClick = false) {
  const count = move === run.move && at - run.at < RUN_MS ? run.count + 1 : 1;
  const wasHeldBack = count === 3 && run.isHeldBack;
  run = { move, at, count, isHeldBack: count === 2 && (isLocked || isDoubleClick) };
  if (wasHeldBack) send(move);
  if (!run.isHeldBack) send(move);
}

function enqueue(task) {
  pendingTasks += 1;
  table.ariaBusy = "true";
  queue = queue.then(task).catch(reportError).then(() => {
    if (--pendingTasks) return;
    lock(false);
    table.ariaBusy = "false";
  });
}

function lock(locked) {
  isLocked = locked;
  for (const button of buttons) button.ariaDisabled = String(locked);
}

async function makeMove(move) {
  const isAboutShoes = ["seed", "new-shoe"].includes(move.move);
  const line = isAboutShoes ? shoes.querySelector(".said") : find(".refusal");
  const hold = pause(UNRECORDED_MOVES.includes(move.move) ? 0 : HOLD_MS);
  const reply = await post(move);
  if (move.move !== "look") find(".refusal").textContent = shoes.querySelector(".said").textContent = "";
  if (!reply || reply.error) failedMoves += 1;
  if (!reply || (reply.error && !current.version)) return reconnect(move, reply?.error);
  if (reply.error) line.textContent = reply.error;
  else if (isAboutShoes) line.textContent = move.move === "seed" ? "Your seed is sealed." : "The shoe is retired. The next deal opens a new one.";
  if (!reply.error && move.move === "seed") shoes.querySelector("form").reset();
  if (reply.table || !reply.error) await show(reply.table ?? reply);
  if (!isAboutShoes && move.move !== "look") keepInView();
  await hold;
}

// Return the server's reply, or null if none came.
async function post(move) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": table.dataset.csrf };
  const request = { method: "POST", headers, body: JSON.stringify(move), signal: AbortSignal.timeout(TIMEOUT_MS) };
  try {
    const response = await fetch(table.dataset.send, request);
    // The session has ended, the game is gone, or another session has begun in this browser.
    if ([400, 401, 404].includes(response.status)) await reload();
    return await response.json();
  } catch {
    return null;
  }
}

function reload() {
  location.reload();
  return new Promise(() => {});
}

// A move whose reply was lost may have been made, so it is never sent again unasked.
async function reconnect(move, error) {
  lock(true);
  const look = { move: "look", version: current.version || "none", bets: current.bets };
  let reply = { error };
  for (let wait = 0; !reply?.version; wait = RETRY_MS) {
    find(".refusal").textContent = `${reply?.error ?? "The connection is lost. The round is safe."} Trying again…`;
    await pause(wait);
    reply = await post(look);
  }
  const isUnchanged = current.version && reply.version === move.version;
  find(".refusal").textContent = isUnchanged ? "Connected again. The table is as you left it." : "";
  await show(reply);
}

async function show(reply) {
  if (reply.ruleset_digest !== table.dataset.digest) await reload(); // The rules on the felt have changed.
  const hadFocus = table.contains(document.activeElement);
  const frames = reducedMotion.matches ? [] : reply.scenes.slice(0, -1);
  if (frames.length) {
    table.dataset.phase = "playing";
    find(".insurance").hidden = find(".proof").hidden = true;
    find(".prompt [role=status]").textContent = "";
  }
  for (const frame of frames) {
    drawFrame(table, frame, false);
    keepInView();
    await pause(document.hidden ? 0 : FRAME_MS);
  }
  const lastVersion = current.version;
  current = reply;
  drawFrame(table, reply.scenes.at(-1), reply.moves.includes("remove"));
  drawShoes(shoes, reply.shoes);
  showMoves(reply);
  showVerdict();
  if (hadFocus) keepFocus();
  sessionStorage.setItem(table.dataset.look, JSON.stringify({ version: current.version, bets: current.bets }));
  if (lastVersion !== reply.version && (!lastVersion || table.dataset.phase !== "playing")) listRounds();
}

function showMoves({ moves, prompt, round }) {
  const isInsuring = moves.includes("decline");
  const isPlaying = isInsuring || moves.includes("stand");
  table.dataset.phase = isPlaying ? "playing" : round ? "over" : "betting";
  for (const button of buttons) button.hidden = !moves.includes(button.dataset.move);
  for (const ring of table.querySelectorAll(".ring")) ring.disabled = !moves.includes("bet");
  find(".rack").hidden = !moves.includes("bet");
  find(".insurance").hidden = !isInsuring;
  find(".insurance p").textContent = find(".prompt [role=status]").textContent = prompt;
  find(".proof").hidden = isPlaying || !round;
  for (const link of table.querySelectorAll("[data-link]")) {
    link.href = table.dataset[link.dataset.link].replace("ROUND", round);
  }
}

// On a small screen the rail, which stays in sight, can cover the hand in play.
function keepInView() {
  const wanted = find(".hand[aria-current=true]") ?? (current.bets && find(".seats"));
  for (const shown of [table, wanted]) shown?.scrollIntoView({ block: "nearest" });
}

function keepFocus() {
  const focused = document.activeElement;
  if (table.contains(focused) && focused.offsetParent && !focused.disabled) return;
  const move = FOCUS_ORDER.find((name) => current.moves.includes(name));
  (move && !(move === "repeat" && current.bets) ? find(`[data-move=${move}]`) : find(".ring")).focus();
}

let listRequests = 0;
async function listRounds() {
  const number = ++listRequests;
  const response = await fetch(table.dataset.latest).catch(() => null);
  const list = response?.ok && !response.redirected ? await response.text() : null;
  if (list && number === listRequests) latest.innerHTML = list;
  showVerdict();
}

// Copy the verdict of the round on the felt from the list of rounds.
function showVerdict() {
  const verdict = latest.querySelector(`[data-round="${current.round}"]:not([data-open]) .judged`);
  find(".verdict").replaceChildren(...(verdict?.cloneNode(true).childNodes ?? []));
}

function bet(spot) {
  const typed = find(".other").value.trim();
  const ungrouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(typed) ? typed.replaceAll(",", "") : typed;
  const amount = find(".rack :checked")?.value ?? ungrouped;
  send("bet", { ...placeOf(spot), amount });
}

const placeOf = (spot) => ({ box: Number(spot.dataset.box), spot: spot.dataset.spot });
const remove = (spot) => current.moves.includes("remove") && send("remove", placeOf(spot));

document.addEventListener("click", ({ target, detail, timeStamp }) => {
  const move = target.closest("[data-move]")?.dataset.move;
  // Only Stand takes a run of clicks. The others would act twice, or have just come under the pointer.
  if (detail > 1 && run.move && !(move === "stand" && run.move === "stand")) return;
  if (move) return press(move, timeStamp, detail === 2);
  run = {};
  if (target.closest(".ring")) bet(target.closest(".spot"));
  else if (target.closest(".off")) remove(target.closest(".spot"));
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches(".other") && event.key === "Enter") {
    event.preventDefault();
    find(".ring").focus();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=radio])")) return;
  const box = /^(?:Digit|Numpad)([1-7])$/.exec(event.code)?.[1];
  // Windows hides Shift on the number pad, and sends the key's other meaning.
  const isShifted = event.shiftKey || (event.code.startsWith("Numpad") && event.getModifierState("NumLock") && event.key !== box);
  const spot = box && find(`[data-box="${box}"][data-spot=${isShifted ? "pairs" : "main"}]`);
  const button = buttons.find((candidate) => !candidate.hidden && candidate.ariaKeyShortcuts === event.key.toUpperCase());
  if (event.repeat && (button || event.key === "Enter")) event.preventDefault();
  else if (button) press(button.dataset.move, event.timeStamp);
  else if (spot && current.moves.includes("bet")) {
    event.preventDefault(); // Or the number pad would scroll the page.
    bet(spot);
  } else if (["Delete", "Backspace"].includes(event.key) && event.target.closest(".spot")) {
    remove(event.target.closest(".spot"));
  }
});

find(".rack").addEventListener("input", ({ target }) => {
  if (target.type === "radio") find(".other").value = "";
  else for (const chip of table.querySelectorAll(".token input")) chip.checked = false;
});

shoes.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  send("seed", { seed: event.target.seed.value });
});

document.addEventListener("visibilitychange", () => document.hidden || !current.version || send("look"));
listenForDrags(table, remove, () => current.moves.includes("remove"));

lock(true);
enqueue(async () => {
  const saved = JSON.parse(sessionStorage.getItem(table.dataset.look));
  await makeMove({ move: "look", version: saved?.version ?? "none", bets: saved?.bets ?? null });
  if (current.version === "none") await makeMove({ move: "sit", version: "none" });
  if (document.activeElement === document.body) keepFocus();
  keepInView();
});
