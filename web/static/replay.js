// Steps through a round. The page holds every state of the table, and this only chooses one.
const stepper = document.querySelector(".stepper");
const steps = [...document.querySelectorAll(".steps li")];
let current = steps.length;

function draw(step) {
  for (const element of document.querySelectorAll("[data-from]")) {
    element.hidden = step < Number(element.dataset.from) || step >= Number(element.dataset.until ?? Infinity);
  }
  for (const place of document.querySelectorAll(".felt [data-place]")) {
    place.classList.toggle("current", place.dataset.place === steps[step - 1].dataset.place);
  }
}

function show(step) {
  current = Math.min(Math.max(step, 1), steps.length);
  draw(current);
  stepper.querySelector("input").value = current;
  stepper.querySelector("[data-count]").textContent = `Step ${current} of ${steps.length}.`;
  stepper.querySelector("[data-caption]").replaceChildren(...steps[current - 1].cloneNode(true).childNodes);
}

const moves = {
  ArrowLeft: () => current - 1,
  ArrowRight: () => current + 1,
  Home: () => 1,
  End: () => steps.length,
};

if (stepper) {
  stepper.hidden = false;
  stepper.addEventListener("click", ({ target }) => target.dataset.go && show(moves[target.dataset.go]()));
  stepper.addEventListener("input", ({ target }) => show(Number(target.value)));
  document.addEventListener("keydown", (event) => {
    const isTaken = event.target.closest("input, textarea, select, .scroll");
    // Home and End scroll the page, unless the focus is on the stepper.
    const isOurs = event.key.startsWith("Arrow") || stepper.contains(event.target);
    if (!moves[event.key] || isTaken || !isOurs || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(moves[event.key]());
  });
  // Paper gets the table as it ended, since the verdict beside it is of that.
  window.addEventListener("beforeprint", () => draw(steps.length));
  window.addEventListener("afterprint", () => draw(current));
  show(current);
}
