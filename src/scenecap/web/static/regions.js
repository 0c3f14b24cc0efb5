// The outline of a box that the user drew, which the keyboard can move and resize.

import { html } from "./elements.js";
import { clamp, placeOn } from "./geometry.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS = 40;

function nudged([x1, y1, x2, y2], [across, down], resize, { width, height }) {
  const along = (low, high, direction, side) => {
    const step = Math.ceil(side / STEPS);
    if (resize) return [low, clamp(high + direction * step, Math.min(low + step, high), side)];
    const shift = clamp(direction * step, -low, side - high);
    return [low + shift, high + shift];
  };
  const [[left, right], [top, bottom]] = [along(x1, x2, across, width), along(y1, y2, down, height)];
  return [left, top, right, bottom];
}

export function regionOutline(target, size, { onMove, onRemove }) {
  let { box } = target;

  function keydown(event) {
    if (event.key in ARROWS) {
      box = nudged(box, ARROWS[event.key], event.shiftKey, size);
      Object.assign(event.target.style, placeOn(size, box));
      onMove(box);
    } else if (event.key === "Delete" || event.key === "Backspace") {
      onRemove();
    } else {
      return;
    }
    event.preventDefault();
  }

  return html("div", {
    class: "region",
    tabindex: 0,
    role: "application",
    "aria-label": target.name,
    "aria-describedby": "box-keys",
    style: placeOn(size, box),
    on: { keydown },
  });
}
