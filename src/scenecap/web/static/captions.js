// The list of captions.

import { byId, html, svg } from "./elements.js";
import { standingFor } from "./highlight.js";
import { copyText } from "./saving.js";
import { keyOf } from "./scene.js";

const quoted = (words) => new Intl.ListFormat("en", { type: "disjunction" }).format(words.map((word) => `“${word}”`));

function sentence({ text, groundings, unsupported }, scene) {
  const characters = [...text]; // Spans count characters, where strings count UTF-16 units.
  const part = (start, end) => characters.slice(start, end).join("");
  const marks = [
    ...groundings.map((noun) => [noun.span, { class: "noun", tabindex: 0, ...standingFor(scene.things.get(keyOf(noun))) }]),
    ...unsupported.map((noun) => [noun.span, { class: "unsupported", title: "The model found no evidence of this" }]),
  ];
  const parts = [];
  let position = 0;
  for (const [[start, end], properties] of marks.sort(([a], [b]) => a[0] - b[0])) {
    parts.push(part(position, start), html("span", properties, part(start, end)));
    position = end;
  }
  return html("p", {}, ...parts, part(position));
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

function remarksOn({ captions, not_found: absent }, query) {
  const remarks = absent.map((noun) => `“${noun}” was not found in this photo.`);
  const doubted = new Set(captions.flatMap(({ unsupported }) => unsupported.map(({ word }) => word)));
  if (doubted.size) {
    remarks.push(`The model found no evidence of ${quoted([...doubted])}.`);
  } else if (query.has("text")) {
    remarks.push(captions[0]?.groundings.length ? "No noun lacks evidence." : "This names no thing that could have a box.");
  } else if (!captions.length && query.has("region")) {
    remarks.push("Nothing was recognised there. Try a larger box, or another place.");
  } else if (!captions.length && !absent.length) {
    const advice = Number(query.get("caution")) ? "Lower the caution, or draw a box." : "Try drawing a box.";
    remarks.push(`Nothing was recognised surely enough to be named. ${advice}`);
  }
  return remarks;
}

export function showCaptions(scene, query, onSelect) {
  byId("remarks").replaceChildren(...remarksOn(scene.record, query).map((remark) => html("p", {}, remark)));
  byId("captions").replaceChildren(
    ...scene.record.captions.map((caption, index) => row(caption, index, scene, () => onSelect(index))),
  );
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
