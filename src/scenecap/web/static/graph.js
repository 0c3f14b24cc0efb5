// The scene graph, with the selected caption's sub-graph in colour.

import { byId, html, svg } from "./elements.js";
import { boxAround, centreOf, cheapest, covers } from "./geometry.js";
import { standingFor } from "./highlight.js";
import { gridFor, layOut, route } from "./layout.js";
import { namedAs, nodesOf } from "./scene.js";

const [graph, loose] = [byId("graph"), byId("loose")];
const sizeOf = (element) => [element.offsetWidth, element.offsetHeight];
const moveTo = (element, [x, y]) => Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
/** The last layout and what it was for, since selecting another caption needs the same one. */
let laidOut = {};

function arrow(points) {
  const [[fromX, fromY], [x, y]] = points.slice(-2);
  const angle = Math.atan2(y - fromY, x - fromX);
  const barb = (turn) => [x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn)];
  return `M${points.join(" ")} M${barb(0.5)} ${x},${y} ${barb(-0.5)}`;
}

function nodeButton(node, colour, selected, onObject) {
  const description = `${[...node.attributes, node.label].join(" ")}, ${Math.round(100 * node.score)}%`;
  const properties = {
    class: `node ${selected ? "selected" : ""}`,
    title: description,
    "aria-label": `Describe ${description}`,
    on: { click: () => onObject(node) },
    ...standingFor({ key: node.id, colour }),
  };
  return html("button", properties, node.label);
}

function drawEdges(edges, boxes, selected) {
  const lines = svg("svg", { "aria-hidden": true });
  graph.prepend(lines);
  const inside = (edge) => selected.has(edge.subject) && selected.has(edge.object);
  const taken = [...boxes.values()];
  for (const edge of edges.toSorted((a, b) => inside(b) - inside(a))) {
    const ends = [boxes.get(edge.subject), boxes.get(edge.object)];
    const points = route(...ends, [...boxes.values()].filter((box) => !ends.includes(box)), sizeOf(graph));
    if (!points) continue; // Under another node, it would read as that node's edge.
    const state = inside(edge) ? "selected" : "";
    lines.prepend(svg("path", { class: `edge ${state}`, d: arrow(points) }));
    const label = html("span", { class: `predicate ${state}`, "aria-hidden": true }, edge.predicate);
    graph.append(label);
    const along = [0.5, 0.38, 0.62, 0.26, 0.74].map((share) => points[Math.floor(share * points.length)]);
    const spot = cheapest(along.map((point) => boxAround(point, sizeOf(label))), (one) => covers(one, taken));
    if (!state && covers(spot, taken)) {
      label.remove(); // It is shown when a caption with both its nodes is selected.
    } else {
      taken.push(spot);
      moveTo(label, centreOf(spot));
    }
  }
}

function placeNodes(buttons, edges) {
  const sizes = new Map(buttons.map(([id, button]) => [id, sizeOf(button)]));
  graph.style.setProperty("--nodes", sizes.size);
  graph.style.setProperty("--rows", 1);
  const grid = gridFor(sizes, sizeOf(graph));
  graph.style.setProperty("--rows", grid[1]);
  const key = JSON.stringify([[...sizes], edges, sizeOf(graph)]);
  if (laidOut.key !== key) laidOut = { key, boxes: layOut(sizes, edges, grid, sizeOf(graph)) };
  for (const [id, button] of buttons) moveTo(button, centreOf(laidOut.boxes.get(id)));
  return laidOut.boxes;
}

export function showGraph(scene, caption, onObject) {
  const focused = document.activeElement.closest(".node")?.dataset.nodes;
  const selected = nodesOf(caption);
  const joined = new Set(scene.edges.flatMap((edge) => [edge.subject, edge.object]));
  const buttons = new Map(
    scene.nodes.map((node) => {
      const colour = namedAs(scene, caption, node)?.colour ?? "var(--unnamed)";
      return [node.id, nodeButton(node, colour, selected.has(node.id), onObject)];
    }),
  );
  const [linked, alone] = [true, false].map((wanted) => [...buttons].filter(([id]) => joined.has(id) === wanted));

  const heading = html("span", {}, linked.length ? "Also seen" : alone.length ? "Seen" : "Nothing seen");
  loose.replaceChildren(...(linked.length && !alone.length ? [] : [heading]), ...alone.map(([, button]) => button));
  graph.hidden = !linked.length;
  graph.replaceChildren(...linked.map(([, button]) => button));
  if (linked.length) drawEdges(scene.edges, placeNodes(linked, scene.edges), selected);
  if (focused) (buttons.get(Number(focused)) ?? [...buttons.values()][0])?.focus({ preventScroll: true });
}

export function clearGraph() {
  for (const part of [graph, loose]) part.replaceChildren();
}
