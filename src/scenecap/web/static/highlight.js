// Ties together everything that stands for the same thing: nouns, boxes, tags and graph nodes.

import { byId, svg } from "./elements.js";

let lit;

/** The properties that make an element stand for this thing. */
export const standingFor = ({ key, colour }, style = {}) => ({
  "data-nodes": key,
  style: { "--colour": colour, ...style },
});

export const litKey = () => lit;

/** Shows that thing's boxes, and lights every noun and graph node that shares a node with it. */
export function light(key) {
  lit = key;
  const ids = key?.split(" ") ?? [];
  for (const element of document.querySelectorAll("[data-nodes]")) {
    const own = element.dataset.nodes;
    const onPhoto = element.matches(".box, .tag");
    element.classList.toggle("lit", onPhoto ? own === key : own.split(" ").some((id) => ids.includes(id)));
  }
  const holes = [...document.querySelectorAll(".box.lit")].map(({ style }) => {
    const [x, y, width, height] = [style.left, style.top, style.width, style.height].map(parseFloat);
    return svg("rect", { x, y, width, height });
  });
  byId("lit-holes").replaceChildren(...holes);
}

const keyAt = (element) => element?.closest?.("[data-nodes]")?.dataset.nodes;
const focusedKey = () => keyAt(document.querySelector(":focus-visible"));

/** When the pointer rests on nothing, the keyboard's focus shows again. */
export const lightFocused = () => light(focusedKey());

addEventListener("pointerover", ({ target }) => {
  if (!target.closest?.("#stage")) light(keyAt(target) ?? focusedKey());
});
addEventListener("focusin", ({ target }) => light(keyAt(target)));
addEventListener("focusout", () => light());
