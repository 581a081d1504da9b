// Keys, signed notes, checkpoints and the Merkle tree, as in the package `proofs`.

const HASH_BYTES = 32;
const MAX_SIGNATURES = 100;
const KEY = /^([^\s\x85+\0-\x1f]+)\+([0-9a-f]{8})\+(\S+)$/;
const SIGNATURE = /^— ([^\s\x85+\0-\x1f]+) (\S+)$/;

const encoder = new TextEncoder();
const utf8 = (text) => encoder.encode(text);
const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => parseInt(pair, 16));

async function sha256(...pieces) {
  const joined = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  pieces.reduce((at, piece) => (joined.set(piece, at), at + piece.length), 0);
  return new Uint8Array(await crypto.subtle.digest("SHA-256", joined));
}

/** Decode canonical base64, of `size` bytes if given. `what` names the value in a refusal. */
function fromBase64(text, what, size) {
  let decoded = null;
  try {
    decoded = atob(text);
  } catch {}
  if (decoded === null || btoa(decoded) !== text) throw new Unreadable(`${what} is cut off, or is not base64`);
  if (size && decoded.length !== size) throw new Unreadable(`${what} has ${decoded.length} bytes and needs ${size}, so it may be cut off`);
  return Uint8Array.from(decoded, (character) => character.charCodeAt(0));
}

const ed25519Key = (bytes) => crypto.subtle.importKey("raw", bytes, "Ed25519", false, ["verify"]);

/** Whether this browser has WebCrypto, and Ed25519 in it. The trial key is the curve's base point. */
async function canCheckSignatures() {
  try {
    await ed25519Key(fromHex(`58${"66".repeat(31)}`));
    return true;
  } catch {
    return false;
  }
}

/**
 * Read NAME+ID+KEY, alone or at the end of the command that an answer prints.
 * A key has no white space, so any that mail has put in is dropped.
 */
async function readKey(typed) {
  if (typed.includes("PRIVATE+KEY+")) throw new Unreadable("it is a private key, which nobody else should be given");
  const [, name, id, rest] = KEY.exec(typed.split(/\s--key\s/).pop().replace(/\s/g, "")) ?? [];
  if (!name) throw new Unreadable("it does not have the form NAME+ID+KEY, and may be cut off");
  const bytes = fromBase64(rest, "its last part", 33);
  if (bytes[0] !== 1) throw new Unreadable("it is not an Ed25519 key");
  if (!toHex(await sha256(utf8(`${name}\n`), bytes)).startsWith(id)) {
    throw new Unreadable("its id does not fit the rest, so a character of it has changed");
  }
  return { name, id, publicKey: await ed25519Key(bytes.subarray(1)) };
}

/** Split a signed note into its text and its signatures. Trust nothing in it before `openNote`. */
function parseNote(note) {
  if (/[\0-\x09\x0b-\x1f]/.test(note)) throw new Unreadable("it holds characters that a signed note cannot");
  const gap = note.lastIndexOf("\n\n");
  if (gap < 0 || gap + 2 === note.length) throw new Unreadable("it has no signature, and may be cut off");
  const lines = note.slice(gap + 2).split("\n");
  if (lines.pop()) throw new Unreadable("its last line is cut off");
  if (lines.length > MAX_SIGNATURES) throw new Unreadable(`it has more than ${MAX_SIGNATURES} signatures`);
  const signatures = lines.map((line) => {
    const [, name, rest] = SIGNATURE.exec(line) ?? [];
    if (!name) throw new Unreadable("a line after its text is not a signature");
    const bytes = fromBase64(rest, "its signature");
    return { name, id: toHex(bytes.subarray(0, 4)), value: bytes.subarray(4) };
  });
  return { text: note.slice(0, gap + 1), signatures };
}

/** Return the note's text, if this key signed it. Other keys' signatures are ignored. */
async function openNote({ text, signatures }, key) {
  const own = signatures.filter(({ name, id }) => name === key.name && key.id.startsWith(id));
  if (own.some(({ value }) => value.length < 64)) throw new Unreadable("its signature is cut off");
  if (!own.length) {
    const [{ name, id }] = signatures;
    throw new NotProved(`it names the key ${quoted(`${name}+${id}`)} as its signer, not the key that you gave`);
  }
  for (const { value } of own) {
    if (!(await crypto.subtle.verify("Ed25519", key.publicKey, value, utf8(text)))) {
      throw new NotProved("its signature does not fit its text");
    }
  }
  return text;
}

function parseCheckpoint(text) {
  const lines = text.split("\n").slice(0, -1);
  if (lines.length < 3 || lines.includes("")) throw new Unreadable("it does not start with an origin, a size and a root");
  const [origin, size, root] = lines;
  if (!/^(0|[1-9]\d{0,17})$/.test(size)) throw new Unreadable("its second line is not a size");
  return { origin, size: BigInt(size), root: fromBase64(root, "its root", HASH_BYTES), text: `${origin}\n${size}\n${root}\n` };
}

/** Return the hash of an event's leaf, which is four netstrings. */
function leafHash({ stream, version, topic, body }) {
  const netstrings = [stream, `${version}`, topic, body].map((text) => `${utf8(text).length}:${text},`);
  return sha256([0], utf8(netstrings.join("")));
}

const nodeHash = async (left, right) => sha256([1], await left, await right);

/** Return where a span of leaves splits. Its left part is the largest power of two below its size. */
const splitPoint = (start, end) => start + (1n << BigInt((end - start - 1n).toString(2).length - 1));

/** Whether a leaf's own proof leads to the checkpoint's root. */
async function isIncluded({ index, hash, proof }, { size, root }) {
  if (index < 0n || index >= size) return false;
  const isOnTheLeft = []; // From the leaf up.
  for (let start = 0n, end = size; end - start > 1n; ) {
    const split = splitPoint(start, end);
    isOnTheLeft.unshift(index < split);
    [start, end] = index < split ? [start, split] : [split, end];
  }
  if (proof.length !== isOnTheLeft.length) return false;
  const top = proof.reduce((below, sibling, at) => (isOnTheLeft[at] ? nodeHash(below, sibling) : nodeHash(sibling, below)), hash);
  return toHex(await top) === toHex(root);
}

/** Whether one joint proof leads from all these leaves to the checkpoint's root. */
async function areIncluded(unsorted, proof, { size, root }) {
  const leaves = [...unsorted].sort((one, other) => ascending(one.index, other.index));
  if (!leaves.length || leaves[0].index < 0n) return false;
  let leavesUsed = 0;
  let hashesUsed = 0;

  function hashOf(start, end) {
    const leaf = leaves[leavesUsed];
    // Once the proof has run out, any hash will do: the count below then fails.
    if (!leaf || leaf.index >= end || hashesUsed > proof.length) return proof[hashesUsed++] ?? root;
    if (end - start === 1n) return leaves[leavesUsed++].hash;
    const split = splitPoint(start, end);
    return nodeHash(hashOf(start, split), hashOf(split, end));
  }
  // Of two leaves at one index, the second would be taken for its neighbour.
  if (leaves.some((leaf, at) => leaf.index === leaves[at - 1]?.index)) return false;
  const top = await hashOf(0n, size);
  return leavesUsed === leaves.length && hashesUsed === proof.length && toHex(top) === toHex(root);
}
