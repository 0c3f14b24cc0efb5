// Ties together everything that stands for the same node: nouns, boxes, tags and graph nodes.

import { byId, svg } from "./elements.js";

const idsOf = (element) => element?.dataset.nodes.split(" ").map(Number) ?? [];
const all = () => document.querySelectorAll("[data-nodes]");

/** The properties that make an element stand for these nodes. */
export const standingFor = (nodes, style = {}) => ({
  "data-nodes": nodes.map((node) => node.id).join(" "),
  style: { "--colour": nodes[0].colour, ...style },
});

export function light(ids) {
  for (const element of all()) {
    element.classList.toggle("lit", idsOf(element).some((id) => ids.includes(id)));
  }
  const holes = [...document.querySelectorAll(".box.lit")].map(({ style }) => {
    const [x, y, width, height] = [style.left, style.top, style.width, style.height].map(parseFloat);
    return svg("rect", { x, y, width, height });
  });
  byId("lit-holes").replaceChildren(...holes);
}

const lightElement = (element) => light(idsOf(element?.closest?.("[data-nodes]")));

/** When the pointer rests on nothing, the keyboard's focus shows again. */
export const lightFocused = () => lightElement(document.querySelector(":focus-visible"));

addEventListener("pointerover", ({ target }) =>
  target.closest?.("[data-nodes]") ? lightElement(target) : lightFocused(),
);
addEventListener("focusin", ({ target }) => lightElement(target));
addEventListener("focusout", () => light([]));
