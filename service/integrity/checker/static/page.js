// Connects the form to the checks.

const byId = (id) => document.getElementById(id);

let attempt = 0; // Counts up whenever the inputs change, so that a slow check of earlier ones is dropped.

function show(outcome, round) {
  byId("outcome").replaceChildren(element("div", outcome));
  byId("round").replaceChildren(element("div", round));
}

/** Return what to show as the outcome, and what to show of the round. */
async function check(file, typedKey) {
  let what = "the key";
  try {
    const key = await readKey(typedKey);
    what = "the evidence file";
    const proven = await prove(await readEvidence(file), key);
    const shuffle = await checkShuffle(proven);
    return [drawOutcome(proven, shuffle), drawRound(proven, shuffle)];
  } catch (error) {
    return [drawRefusal(what, error)];
  }
}

byId("form").addEventListener("input", () => {
  attempt++;
  show();
});

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const own = ++attempt;
  show(paragraph("Checking…"));
  const drawn = await check(byId("file").files[0], byId("key").value);
  if (own !== attempt) return;
  show(...drawn);
  byId("outcome").scrollIntoView();
});

byId("save").hidden = !location.protocol.startsWith("http");

canCheckSignatures().then((canCheck) => {
  byId("form").hidden = !canCheck;
  byId("unable").hidden = canCheck;
  byId("why-unable").textContent = isSecureContext
    ? "This browser cannot check Ed25519 signatures. Update it, or open this page in another."
    : "A browser checks signatures only on a page that came by https, or in a saved file. Open this page in one of those ways.";
});
