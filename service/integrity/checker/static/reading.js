// Reads JSON strictly, and holds it to the forms in DECLARED. Every integer becomes a BigInt.

class Unreadable extends Error {} // The input is not of the right form.
class NotProved extends Error {} // It can be read, and does not hold.

const NEWER_RELEASE = "If a newer release of Cutcard wrote it, use that release's checker";
const MAX_DEPTH = 20;
const MAX_DIGITS = 100;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g;
const TIME = /^(\d{4}-\d\d-\d\d)T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/;
const DECIMAL = /^(0|[1-9]\d{0,19})(?:\.(\d{1,20}))?(?:E-(\d{1,2}))?$/;

/** Look a key up in a table of our own. The key may be "__proto__" or "constructor". */
const lookUp = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);
const quoted = (text) => `“${text.length > 80 ? `${text.slice(0, 80)}…` : text}”`;

/** Run a step, and put the name of the part being checked in front of any refusal. */
async function inPart(name, step) {
  try {
    return await step();
  } catch (error) {
    error.message = `${name}: ${error.message}`;
    throw error;
  }
}

/** Decode UTF-8, or UTF-16 after a byte-order mark, which is what PowerShell saves. */
function textOf(bytes) {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Unreadable("it is cut off, or is not text");
  }
}

/** Parse JSON, with a Map for each object. JSON.parse alone would round amounts and let a key be repeated. */
function parseJson(text) {
  try {
    JSON.parse(text);
  } catch {
    throw new Unreadable("it is cut off, or is not JSON");
  }
  const tokens = text.matchAll(TOKEN);
  const next = () => tokens.next().value[0];
  const impossible = () => new Unreadable("it holds a value that no such file can");

  function valueFrom(token, depth) {
    if (depth > MAX_DEPTH) throw impossible();
    if (token === "[") {
      const items = [];
      while ((token = next()) !== "]") items.push(valueFrom(token, depth + 1));
      return items;
    }
    if (token === "{") {
      const members = new Map();
      while ((token = next()) !== "}") {
        const key = valueFrom(token, depth);
        if (members.has(key)) throw new Unreadable("an object in it has the same key twice");
        members.set(key, valueFrom(next(), depth + 1));
      }
      return members;
    }
    if (/^-?\d+$/.test(token)) {
      if (token.length > MAX_DIGITS) throw impossible();
      return BigInt(token);
    }
    const value = JSON.parse(token);
    if (typeof value === "string" && /\p{Surrogate}/u.test(value)) throw impossible();
    return value;
  }
  return valueFrom(next(), 0);
}

function timeFrom(text) {
  const day = TIME.exec(text)?.[1];
  return day && new Date(day).toJSON()?.startsWith(day) ? new Date(text) : undefined;
}

/** Return a decimal as [units, decimals]: 0.75 is [75n, 2]. */
function decimalFrom(text) {
  const [, whole, fraction = "", exponent = 0] = DECIMAL.exec(text);
  return [BigInt(whole + fraction), fraction.length + Number(exponent)];
}

const keepIf = (fits, value) => (fits ? value : undefined);
const isText = (value) => typeof value === "string";

// Each returns the value as the script uses it, or undefined if it has another form.
const FORMS = {
  nothing: (value) => keepIf(value === null, value),
  flag: (value) => keepIf(typeof value === "boolean", value),
  text: (value, [pattern]) => keepIf(isText(value) && (!pattern || new RegExp(pattern).test(value)), value),
  decimal: (value) => keepIf(isText(value) && DECIMAL.test(value), value),
  time: (value) => keepIf(isText(value), value) && timeFrom(value) || undefined,
  choice: (value, choices) => keepIf(choices.includes(value), value),
  integer: (value, [least, most]) =>
    keepIf(typeof value === "bigint" && value >= BigInt(least ?? value) && value <= BigInt(most ?? value), value),
  either: (value, forms, name) =>
    forms.map(([form, ...terms]) => FORMS[form](value, terms, name)).find((found) => found !== undefined),
  list: (value, [form], name) => keepIf(Array.isArray(value), value)?.map((item) => conform(item, form, name)),
  row: (value, forms, name) =>
    keepIf(Array.isArray(value) && value.length === forms.length, value)?.map((item, at) => conform(item, forms[at], name)),
  table(value, [form], name) {
    if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, conform(item, form, name)]));
  },
  object(value, [fields]) {
    if (!(value instanceof Map)) return undefined;
    for (const key of value.keys()) {
      if (!Object.hasOwn(fields, key)) throw new Unreadable(`it has the unknown field ${quoted(key)}. ${NEWER_RELEASE}`);
    }
    const object = {};
    for (const [key, [form, byDefault]] of Object.entries(fields)) {
      if (value.has(key)) object[key] = conform(value.get(key), form, key);
      else if (byDefault === undefined) throw new Unreadable(`it lacks the field ${quoted(key)}`);
      else object[key] = typeof byDefault === "number" ? BigInt(byDefault) : byDefault;
    }
    return object;
  },
};

/** Return parsed JSON as plain objects with their defaults filled in. `name` is for the refusal. */
function conform(value, [form, ...terms], name) {
  const found = FORMS[form](value, terms, name);
  if (found === undefined) throw new Unreadable(`its ${quoted(name)} has a value that it cannot have`);
  return found;
}

/** Whether two lists, plain objects or single values have the same content. */
function isSame(one, other) {
  if (!one || !other || typeof one !== "object") return one === other;
  const keys = Object.keys(one);
  return keys.length === Object.keys(other).length && keys.every((key) => isSame(one[key], other[key]));
}

const ascending = (one, other) => (one < other ? -1 : one > other ? 1 : 0);
