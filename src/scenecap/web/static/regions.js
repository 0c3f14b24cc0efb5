// The numbered outline of what the user pointed at. One that they drew can be moved and resized.

import { SLIP, follow, inPhoto } from "./dragging.js";
import { byId, html } from "./elements.js";
import { clamp, placeOn } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS = 40;
/** For each axis, whether the corner is at the box's far end. */
const CORNERS = { nw: [false, false], ne: [true, false], sw: [false, true], se: [true, true] };
/** Screen pixels. Less than a slip, so that a box can be adjusted finely. */
const LEAST_MOVE = 4;

/** The box with one `corner` shifted, or without one the whole of it, kept inside the photo. */
function shifted(box, shift, corner, { width, height }) {
  const least = (SLIP * width) / byId("stage").clientWidth;
  const [[x1, x2], [y1, y2]] = [width, height].map((side, axis) => {
    const [low, high, by] = [box[axis], box[axis + 2], shift[axis]];
    if (!corner) return [low, high].map((end) => end + clamp(by, -low, side - high));
    const kept = Math.min(least, high - low);
    return corner[axis] ? [low, clamp(high + by, low + kept, side)] : [clamp(low + by, 0, high - kept), high];
  });
  return [Math.floor(x1), Math.floor(y1), Math.ceil(x2), Math.ceil(y2)];
}

export function regionOutline(target, size, { onMove, onRemove }) {
  let { box } = target;
  // Not on a click: the tap that made this button ends in one, on whatever is then under the finger.
  const pointerdown = (press) => follow(press, { onClick: onRemove });
  const remove = { tabindex: -1, "aria-hidden": true, title: "Remove", on: { pointerdown } };
  const outline = html("div", { class: "region" }, html("button", remove, target.number));

  function place(at) {
    Object.assign(outline.style, placeOn(size, at));
    outline.classList.toggle("at-top", at[1] < 0.15 * size.height);
  }
  place(box);
  if (!target.drawn) return outline;

  function moveTo(at) {
    place((box = at));
    onMove(box);
  }

  outline.addEventListener("keydown", (event) => {
    if (event.key in ARROWS) {
      const steps = [size.width, size.height].map((side, axis) => ARROWS[event.key][axis] * Math.ceil(side / STEPS));
      moveTo(shifted(box, steps, event.shiftKey && CORNERS.se, size));
    } else if (event.key === "Delete" || event.key === "Backspace") {
      onRemove();
    } else {
      return;
    }
    event.preventDefault();
  });

  outline.addEventListener("pointerdown", (press) => {
    if (press.target.closest("button")) return;
    const select = () => outline.focus({ preventScroll: true });
    // A finger scrolls over a box until a tap has selected it.
    if (press.pointerType === "touch" && document.activeElement !== outline) return follow(press, { onClick: select });
    select();
    const from = inPhoto(press, size);
    const dragged = (event) => {
      const shift = inPhoto(event, size).map((value, axis) => Math.round(value - from[axis]));
      return shifted(box, shift, CORNERS[press.target.dataset.corner], size);
    };
    const listeners = {
      onMove: (event) => place(dragged(event)),
      onDrop: (event) => moveTo(dragged(event)),
      onCancel: () => place(box),
    };
    follow(press, listeners, LEAST_MOVE);
  });

  outline.classList.add("drawn");
  Object.assign(outline, { tabIndex: 0, role: "application", ariaLabel: `Box ${target.number}` });
  outline.setAttribute("aria-describedby", "box-hint");
  outline.append(...Object.keys(CORNERS).map((corner) => html("span", { "data-corner": corner })));
  return outline;
}
