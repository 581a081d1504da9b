// Puts a ruleset into words, with the sentences in DECLARED. A setting that has none is given as it is stored.

/** Write a whole number of units with so many decimals: 1050n with 2 is "10.50". */
function withDecimals(units, decimals) {
  const digits = `${units < 0n ? -units : units}`.padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  return `${units < 0n ? "-" : ""}${digits.slice(0, point)}${decimals ? "." : ""}${digits.slice(point)}`;
}

function fillIn(sentence, value) {
  return sentence.replace(/\{%?\}/, (blank) => {
    if (!DECIMAL.test(value)) return value;
    const [units, decimals] = decimalFrom(value);
    if (blank === "{}") return withDecimals(units, decimals);
    return `${decimals > 2 ? withDecimals(units, decimals - 2) : units * 10n ** BigInt(2 - decimals)}%`;
  });
}

/** Return each single value in a ruleset as text, with its dotted name. */
function settingsOf(value, name) {
  if (value === null || typeof value !== "object") return [[name, `${value}`]];
  const members = value instanceof Map ? [...value] : Object.entries(value);
  return members.flatMap(([key, member]) => settingsOf(member, name ? `${name}.${key}` : key));
}

/** Return a text for each clause that these settings bear on, and then each setting that has no sentence. */
function inClauses(settings) {
  const left = new Map(settings);
  const texts = DECLARED.ruleWords.map((clause) => {
    const sentences = [];
    for (const [name, byValue] of Object.entries(clause)) {
      const value = left.get(name);
      const sentence = value === undefined ? undefined : (lookUp(byValue, value) ?? byValue["*"]);
      if (sentence === undefined) continue;
      left.delete(name);
      if (sentence && !sentences[0]?.startsWith("There is no ")) sentences.push(fillIn(sentence, value));
    }
    return sentences.join(" ");
  });
  const raw = [...left].map(([name, value]) => `This page has no words for the setting ${name} = ${value}.`);
  return [...texts.filter(Boolean), ...raw];
}

function sideBetInWords({ name, kind, pays, ...settings }) {
  const known = lookUp(DECLARED.sideBets, kind);
  const outcomes = new Map(known?.outcomes);
  const place = ([outcome]) => [...outcomes.keys()].indexOf(outcome);
  const paytable = [...pays].sort((one, other) => place(one) - place(other)).map(([outcome, odds]) => `${odds} for ${outcomes.get(outcome) ?? quoted(outcome)}`);
  const what = known ? `on ${known.looksAt}` : `of the kind ${quoted(kind)}, which this page does not know`;
  return [`${quoted(name)} is a side bet ${what}. It pays only the best of these: ${paytable.join("; ")}.`, ...inClauses(settingsOf(settings, "side_bets"))].join(" ");
}

function rulesInWords({ side_bets: sideBets, ...settings }) {
  return [...inClauses(settingsOf(settings)), ...sideBets.map(sideBetInWords)];
}
