// The list of captions.

import defaults from "./defaults.js";
import { byId, html, svg } from "./elements.js";
import { standingFor } from "./highlight.js";
import { remarksOn } from "./remarks.js";
import { copyText } from "./saving.js";
import { keyOf } from "./scene.js";

const SCORE = defaults.verifies ? "The probability that the whole caption is true" : "Its score";

function sentence({ text, groundings, unsupported }, scene) {
  const characters = [...text]; // Spans count characters, where strings count UTF-16 units.
  const part = (start, end) => characters.slice(start, end).join("");
  const isDoubted = ({ span: [start, end] }) => unsupported.some(({ span }) => span[0] < end && start < span[1]);
  const marks = [
    ...groundings
      .filter((noun) => !isDoubted(noun))
      .map((noun) => [noun.span, { class: "noun", tabindex: 0, ...standingFor(scene.things.get(keyOf(noun))) }]),
    ...unsupported.map(({ span, kind }) => [span, { class: "unsupported", title: `No evidence of this ${kind}` }]),
  ];
  const parts = [];
  let position = 0;
  for (const [[start, end], properties] of marks.sort(([a], [b]) => a[0] - b[0])) {
    parts.push(part(position, start), html("span", properties, part(start, end)));
    position = end;
  }
  return html("p", {}, ...parts, part(position));
}

function row(caption, index, { scene, targets }, select) {
  // A score for only a part of the user's caption, or for none of it, would read as approval of all.
  const scored = !targets[0]?.text || (defaults.verifies && caption.groundings.length + caption.unsupported.length > 0);
  const score = scored ? caption.score.toFixed(2) : "–";
  const scoreButton = {
    class: "score",
    title: scored ? SCORE : "No score",
    "aria-label": `Select caption ${index + 1}${scored ? `, score ${score}` : ""}`,
    style: { "--score": `${scored ? 100 * caption.score : 0}%` },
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

export function showCaptions(answer, onSelect) {
  const stops = () => [...byId("captions").querySelectorAll("button, .noun")];
  const focused = stops().indexOf(document.activeElement);
  byId("remarks").replaceChildren(...remarksOn(answer).map((remark) => html("p", {}, remark)));
  byId("captions").replaceChildren(
    ...answer.record.captions.map((caption, index) => row(caption, index, answer, () => onSelect(index))),
  );
  if (focused >= 0) (stops()[focused] ?? stops().at(-1))?.focus({ preventScroll: true });
}

export function clearCaptions() {
  for (const id of ["remarks", "captions"]) byId(id).replaceChildren();
}

/** Holds the places of captions that are being written. */
export function showPending(count) {
  byId("pending").replaceChildren(...Array.from({ length: count }, () => html("div")));
}

export function markSelected(selected) {
  for (const [index, item] of [...byId("captions").children].entries()) {
    item.classList.toggle("selected", index === selected);
    item.firstChild.setAttribute("aria-pressed", index === selected);
  }
}
