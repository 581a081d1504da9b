// Sends a form once for a double click, and keeps what was typed when the page is replaced: because
// another form on it was sent, the session had ended, or the server failed.
//
// Drafts are saved only as a form is sent, stay in this tab, and are deleted once they are put back.

const DRAFTS = "drafts";
const DOUBLE_CLICK_MS = 3000;

const { user, outcome } = document.body.dataset;
const forms = [...document.querySelectorAll("main form[method=post]")];
const edited = new Set();
const sentAt = new Map();

const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const load = () => JSON.parse(sessionStorage.getItem(DRAFTS)) ?? { user, drafts: {} };
const store = (saved) => sessionStorage.setItem(DRAFTS, JSON.stringify(saved));

// Forms with one target, such as those of a round's findings, are told apart by what they are in.
function idOf(form) {
  const target = new URL(form.action);
  target.searchParams.delete("zone");
  return `${target}#${form.closest("[id]").id}`;
}

// The hidden `key` goes with a draft, so that what the server did record is not recorded twice.
function fieldsOf(form) {
  const isKept = ({ name, type }) => name === "key" || (name && !["hidden", "password", "file"].includes(type));
  return form.querySelector("[type=password]") ? [] : [...form.elements].filter(isKept);
}

function save(sent) {
  const saved = load();
  for (const form of edited) {
    const filled = fieldsOf(form).filter((field) => !isTicked(field) || field.checked);
    saved.drafts[idOf(form)] = Object.fromEntries(filled.map((field) => [field.name, field.value]));
  }
  store({ ...saved, sent: idOf(sent) });
}

function fillIn(form, draft) {
  for (const field of fieldsOf(form)) {
    if (isTicked(field)) field.checked = draft[field.name] === field.value;
    else field.value = draft[field.name] ?? field.value;
  }
  edited.add(form);
  form.closest("details")?.setAttribute("open", "");
}

function restore() {
  const { drafts, sent, user: writer } = load();
  if (outcome === "interrupted") return store({ user: writer, drafts });
  if (!user || user !== writer) return sessionStorage.removeItem(DRAFTS);
  if (outcome === "refused") delete drafts[sent]?.key;
  else delete drafts[sent];
  for (const form of forms) {
    if (drafts[idOf(form)]) fillIn(form, drafts[idOf(form)]);
    delete drafts[idOf(form)];
  }
  store({ user, drafts });
}

document.addEventListener("input", ({ target }) => forms.includes(target.form) && edited.add(target.form));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!forms.includes(form)) return;
  if (event.timeStamp - sentAt.get(form) < DOUBLE_CLICK_MS) return event.preventDefault();
  sentAt.set(form, event.timeStamp);
  if (outcome !== "interrupted") save(form);
});

restore();
