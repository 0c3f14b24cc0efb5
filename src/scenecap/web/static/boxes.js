// The things' boxes and name tags on the photo.

import { byId, html } from "./elements.js";
import { area, cheapest, clamp, covers, overlap, placeOn, screenBox, sum } from "./geometry.js";
import { standingFor } from "./highlight.js";
import { keyOf } from "./scene.js";

const GAP = 4;
/** The share of a box that a tag may hide for the sake of a more usual place. */
const SLIGHT = 0.01;

/** At a corner of its box, clear of the tags that are `taken`, hiding the least of `everything`. */
function placeTag(tag, box, everything, taken) {
  const [frame, stage] = ["frame", "stage"].map((id) => screenBox(byId(id)));
  const [left, top, right, bottom] = box;
  const { width, height } = tag.getBoundingClientRect();
  const row = (xs, y) => xs.map((x) => [x, y]);
  const corners = [
    ...row([left + GAP, right - width - GAP], top + GAP),
    ...row([left, right - width], top - height - GAP / 2),
    ...row([left + GAP, right - width - GAP], bottom - height - GAP),
    ...row([left, right - width], bottom + GAP / 2),
    ...row([left - width - GAP / 2, right + GAP / 2], top),
  ];
  const spots = corners.map(([x, y]) => {
    const x1 = clamp(x, frame[0] + GAP, frame[2] - width - GAP);
    const y1 = clamp(y, frame[1] + GAP, frame[3] - height - GAP);
    return [x1, y1, x1 + width, y1 + height];
  });
  const hidden = (spot) => sum(everything, (other) => overlap(spot, other) / (area(other) || 1));
  const spot = cheapest(spots, (one, rank) => covers(one, taken) + hidden(one) + SLIGHT * rank);
  Object.assign(tag.style, { left: `${spot[0] - stage[0]}px`, top: `${spot[1] - stage[1]}px` });
  return spot;
}

/** The selected `caption`'s boxes stay in view; the others appear when they are lit. */
export function showBoxes(scene, caption) {
  const drawn = [...scene.things.values()].map((thing) => {
    const nouns = caption?.groundings.filter((grounding) => keyOf(grounding) === thing.key) ?? [];
    const state = nouns.length ? "selected" : "";
    const words = new Set((state ? nouns : [thing]).map(({ word }) => word.toLowerCase()));
    const score = html("small", {}, `${Math.round(100 * (nouns[0] ?? thing).score)}%`);
    const boxes = thing.members.map(({ box }) =>
      html("div", { class: `box ${state}`, ...standingFor(thing, placeOn(scene.record, box)) }),
    );
    const tag = html("div", { class: `tag ${state}`, ...standingFor(thing) }, [...words].join(" / "), score);
    return { state, boxes, tag };
  });
  byId("boxes").replaceChildren(...drawn.flatMap(({ boxes, tag }) => [...boxes, tag]));

  const selected = drawn.filter(({ state }) => state);
  const everything = drawn.flatMap(({ boxes }) => boxes).map(screenBox);
  const taken = [...document.querySelectorAll(".region button")].map(screenBox);
  for (const { state, boxes, tag } of new Set([...selected, ...drawn])) {
    const spot = placeTag(tag, screenBox(boxes[0]), everything, taken);
    if (state) taken.push(spot);
  }
}
