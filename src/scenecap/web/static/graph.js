// The scene graph, with the selected caption's sub-graph in colour.

import { byId, html, svg } from "./elements.js";
import { clamp, covers, freeSpot } from "./geometry.js";
import { standingFor } from "./highlight.js";
import { layOut } from "./layout.js";
import { nodesOf } from "./scene.js";

const boxAround = ([x, y], { offsetWidth: width, offsetHeight: height }) =>
  [x - width / 2, y - height / 2, x + width / 2, y + height / 2];
const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
const between = ([ax, ay], [bx, by], share) => [ax + share * (bx - ax), ay + share * (by - ay)];
const moveTo = (element, [x, y]) => Object.assign(element.style, { left: `${x}px`, top: `${y}px` });

/** Where the line from the middle of a box towards another has just left it. */
function exit(box, other) {
  const [from, to] = [box, other].map(centreOf);
  const shares = [0, 1].map((axis) => (box[axis + 2] - from[axis] + 4) / Math.abs(to[axis] - from[axis]));
  return between(from, to, Math.min(...shares, 0.5));
}

function arrow(from, [x, y]) {
  const angle = Math.atan2(y - from[1], x - from[0]);
  const barb = (turn) => [x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn)];
  return `M${from} L${x},${y} M${barb(0.5)} L${x},${y} L${barb(-0.5)}`;
}

function nodeButton(node, selected, onObject) {
  const description = `${[...node.attributes, node.label].join(" ")}, ${Math.round(100 * node.score)}%`;
  const properties = {
    class: `node ${selected ? "selected" : ""}`,
    title: description,
    "aria-label": `Describe ${description}`,
    on: { click: () => onObject(node) },
    ...standingFor([node]),
  };
  return html("button", properties, node.label);
}

function drawEdges(edges, boxes, selected) {
  const lines = svg("svg", { "aria-hidden": true });
  byId("graph").prepend(lines);
  const inside = (edge) => selected.has(edge.subject) && selected.has(edge.object);
  const taken = [...boxes.values()];
  for (const edge of edges.toSorted((a, b) => inside(b) - inside(a))) {
    const state = inside(edge) ? "selected" : "";
    const [subject, object] = [boxes.get(edge.subject), boxes.get(edge.object)];
    const [from, to] = [exit(subject, object), exit(object, subject)];
    lines.prepend(svg("path", { class: `edge ${state}`, d: arrow(from, to) }));
    const label = html("span", { class: `predicate ${state}`, "aria-hidden": true }, edge.predicate);
    byId("graph").append(label);
    const spots = [0.5, 0.38, 0.62, 0.26, 0.74].map((at) => boxAround(between(from, to, at), label));
    const spot = freeSpot(spots, taken);
    if (!state && covers(spot, taken)) {
      label.remove(); // It is shown when a caption with both its nodes is selected.
    } else {
      taken.push(spot);
      moveTo(label, centreOf(spot));
    }
  }
}

export function showGraph(scene, caption, onObject) {
  const [graph, loose] = [byId("graph"), byId("loose")];
  const focused = document.activeElement.closest(".node")?.dataset.nodes;
  const selected = nodesOf(caption);
  const joined = new Set(scene.edges.flatMap((edge) => [edge.subject, edge.object]));
  const buttons = new Map(
    scene.nodes.map((node) => [node.id, nodeButton(node, selected.has(node.id), onObject)]),
  );
  const those = (linked) =>
    [...buttons].filter(([id]) => joined.has(id) === linked).map(([, button]) => button);

  byId("graph-card").hidden = !buttons.size;
  graph.hidden = !joined.size;
  graph.style.setProperty("--nodes", joined.size);
  graph.replaceChildren(...those(true));
  loose.hidden = joined.size === buttons.size;
  loose.replaceChildren(html("span", {}, joined.size ? "Also seen" : "Seen"), ...those(false));

  const { clientWidth: width, clientHeight: height } = graph;
  const boxes = new Map();
  const [left, top] = [0.11 * width, 22];
  for (const [id, [x, y]] of layOut([...joined], scene.edges, [width - 2 * left, height - 2 * top])) {
    const button = buttons.get(id);
    const half = button.offsetWidth / 2;
    const centre = [clamp(left + x, half, width - half), top + y];
    moveTo(button, centre);
    boxes.set(id, boxAround(centre, button));
  }
  drawEdges(scene.edges, boxes, selected);
  buttons.get(Number(focused))?.focus({ preventScroll: true });
}
