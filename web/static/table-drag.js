// A pile of chips that is let go off the felt is taken back. Pointer events serve touch too.

const MAX_CLICK_PX = 8; // A longer move is a drag.

export function listenForDrags(table, takeBack, mayDrag) {
  const felt = table.querySelector(".baize");
  let drag = null;
  let wasDragged = false;

  const isOffTheFelt = ({ clientX: x, clientY: y }) => {
    const under = document.elementsFromPoint(x, y).find((found) => !found.closest(".pile"));
    return !felt.contains(under ?? null);
  };

  function end(event) {
    if (!drag) return;
    const { pile, isMoving } = drag;
    drag = null;
    wasDragged = isMoving;
    setTimeout(() => (wasDragged = false));
    pile.style.translate = "";
    pile.classList.remove("dragged", "leaving");
    if (isMoving && event.type === "pointerup" && isOffTheFelt(event)) takeBack(pile.closest(".spot"));
  }

  felt.addEventListener("pointerdown", ({ target, button, clientX, clientY }) => {
    const pile = target.closest(".ring")?.querySelector(".pile:not([hidden])");
    drag = pile && button === 0 && mayDrag() ? { pile, x: clientX, y: clientY, isMoving: false } : null;
  });
  document.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
    drag.isMoving ||= Math.hypot(x, y) > MAX_CLICK_PX;
    if (!drag.isMoving) return;
    drag.pile.style.translate = `${x}px ${y}px`;
    drag.pile.classList.add("dragged");
    drag.pile.classList.toggle("leaving", isOffTheFelt(event));
  });
  document.addEventListener("pointerup", end);
  document.addEventListener("pointercancel", end);
  // The pile is still inside its button, which would take the end of a drag for one more chip.
  felt.addEventListener("click", (event) => wasDragged && event.stopPropagation());
}
