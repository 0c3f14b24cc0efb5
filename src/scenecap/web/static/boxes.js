// The objects' boxes and name tags on the photo.

import { byId, html } from "./elements.js";
import { clamp, freeSpot, placeOn } from "./geometry.js";
import { standingFor } from "./highlight.js";
import { membersOf, nodesOf } from "./scene.js";

const GAP = 6;

/** Inside a corner of its box, or beside a small box, and clear of the tags placed before. */
function placeTag(tag, box, taken) {
  const [frame, stage] = ["frame", "stage"].map((id) => byId(id).getBoundingClientRect());
  const { left, top, right, bottom } = box.getBoundingClientRect();
  const { width, height } = tag.getBoundingClientRect();
  const inside = [top + GAP, bottom - height - GAP];
  const outside = [top - height - GAP / 2, bottom + GAP / 2];
  const roomy = right - left > width + 2 * GAP && bottom - top > 3 * height;
  const spots = (roomy ? [...inside, ...outside] : [...outside, ...inside]).flatMap((y) =>
    [left + GAP * roomy, right - width - GAP * roomy].map((x) => {
      const x1 = clamp(x, frame.left + GAP, frame.right - width - GAP);
      const y1 = clamp(y, frame.top + GAP, frame.bottom - height - GAP);
      return [x1, y1, x1 + width, y1 + height];
    }),
  );
  const spot = freeSpot(spots, taken);
  tag.style.left = `${spot[0] - stage.left}px`;
  tag.style.top = `${spot[1] - stage.top}px`;
  return spot;
}

/** The selected `caption`'s boxes stay in view; the others appear when they are lit. */
export function showBoxes(scene, caption) {
  const selected = nodesOf(caption);
  const taken = [];
  byId("boxes").replaceChildren();
  for (const node of scene.nodes.toSorted((a, b) => selected.has(b.id) - selected.has(a.id))) {
    const state = selected.has(node.id) ? "selected" : "";
    const named = caption?.groundings.find((grounding) => membersOf(grounding).includes(node.id));
    const place = placeOn(scene.record, node.box);
    const box = html("div", { class: `box ${state}`, ...standingFor([node], place) });
    const tag = html(
      "div",
      { class: `tag ${state}`, ...standingFor([node]) },
      named?.word.toLowerCase() ?? node.label,
      html("small", {}, `${Math.round(100 * (named ?? node).score)}%`),
    );
    byId("boxes").append(box, tag);
    const spot = placeTag(tag, box, taken);
    if (state) taken.push(spot);
  }
}
