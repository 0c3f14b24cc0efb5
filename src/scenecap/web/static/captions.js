// The list of captions.

import { byId, html, svg } from "./elements.js";
import { standingFor } from "./highlight.js";
import { copyText } from "./saving.js";
import { membersOf } from "./scene.js";

function sentence(caption, scene) {
  const characters = [...caption.text]; // Spans count characters, where strings count UTF-16 units.
  const text = (start, end) => characters.slice(start, end).join("");
  const parts = [];
  let position = 0;
  for (const grounding of caption.groundings) {
    const [start, end] = grounding.span;
    const nodes = membersOf(grounding).map((id) => scene.nodes.find((node) => node.id === id));
    const noun = { class: "noun", tabindex: 0, ...standingFor(nodes) };
    parts.push(text(position, start), html("span", noun, text(start, end)));
    position = end;
  }
  return html("p", {}, ...parts, text(position));
}

function row(caption, index, scene, select) {
  const score = caption.score.toFixed(2);
  const scoreButton = {
    class: "score",
    title: "Its score",
    "aria-label": `Select caption ${index + 1}, score ${score}`,
    style: { "--score": `${100 * caption.score}%` },
  };
  const copyButton = {
    class: "copy",
    title: "Copy",
    "aria-label": `Copy caption ${index + 1}`,
    on: { click: () => copyText(caption.text) },
  };
  const icon = svg(
    "svg",
    { viewBox: "0 0 16 16" },
    svg("rect", { x: 5.5, y: 5.5, width: 9, height: 9, rx: 2 }),
    svg("path", { d: "M3 10.5a2 2 0 0 1-1.5-2v-5a2 2 0 0 1 2-2h5a2 2 0 0 1 2 1.5" }),
  );
  return html(
    "li",
    { on: { click: select, focusin: select } },
    html("button", scoreButton, score),
    sentence(caption, scene),
    html("button", copyButton, icon),
  );
}

export function showCaptions(scene, onSelect) {
  const { captions, not_found: absent } = scene.record;
  const remarks = absent.map((noun) => `“${noun}” was not found in this photo.`);
  if (!captions.length && !absent.length) {
    remarks.push("Nothing was recognised surely enough to be named. Lower the caution, or drag a box.");
  }
  byId("remarks").replaceChildren(...remarks.map((remark) => html("p", {}, remark)));
  byId("captions").replaceChildren(
    ...captions.map((caption, index) => row(caption, index, scene, () => onSelect(index))),
  );
}

export function markSelected(selected) {
  for (const [index, item] of [...byId("captions").children].entries()) {
    item.classList.toggle("selected", index === selected);
    item.firstChild.setAttribute("aria-pressed", index === selected);
  }
}
