// A record as the page shows it. A thing is what a noun names: one node, or a plural's several.

import defaults from "./defaults.js";
import { area, cheapest, contains, iou, overlap, sum } from "./geometry.js";
import { masksOf } from "./masks.js";

const UNNAMED = "var(--unnamed)";
const LEAST_SCORE = 0.1;
const SURE_SCORE = 0.5;
/** The overlap at which the server takes a region to mean a node. */
export const SAME_BOX = 0.5;
/** The overlap at which a box adds nothing to another. */
const COVERED = 0.8;
const ENOUGH_NODES = 10;
/** Further nodes are listed without edges: laying out more is slow, and nobody could read it. */
const MOST_LINKED = 24;

const membersOf = (grounding) => [...new Set([grounding.node, ...grounding.members])];

export const keyOf = (grounding) => membersOf(grounding).sort((a, b) => a - b).join(" ");

export const nodesOf = (caption) =>
  new Set(caption ? [...caption.groundings.flatMap(membersOf), ...caption.nodes] : []);

const groundingsOf = (record) => record.captions.flatMap((caption) => caption.groundings);

function namedNodes(record, groundings = groundingsOf(record)) {
  const ids = new Set(groundings.flatMap(membersOf));
  return record.graph.nodes.filter(({ id }) => ids.has(id));
}

/** What the captions call the thing in this box. */
export const wordsAt = (record, box) =>
  groundingsOf(record)
    .filter((grounding) => [grounding, ...namedNodes(record, [grounding])].some((own) => iou(own.box, box) >= SAME_BOX))
    .map(({ word }) => word.toLowerCase());

/** The nodes that the `overview` names and the `record` does not, with ids that suit the record. */
function recalledNodes(record, overview) {
  const [{ nodes }, named] = [record.graph, namedNodes(record)];
  const isSame = (a, b) =>
    a.label === b.label ? overlap(a.box, b.box) >= COVERED * Math.min(area(a.box), area(b.box)) : iou(a.box, b.box) >= COVERED;
  return namedNodes(overview)
    .filter((node) => !named.some((other) => isSame(node, other)))
    .map((node, index) => ({ ...node, id: nodes.find(({ box }) => iou(box, node.box) > 0.99)?.id ?? nodes.length + index }));
}

/** As `thing_colours` does for the picture: unlike its neighbours in any caption, then the rarest. */
function thingColours(captions) {
  const together = captions.map((caption) => caption.groundings.map(keyOf));
  const colours = new Map();
  for (const key of new Set(together.flat())) {
    const neighbours = [...new Set(together.filter((keys) => keys.includes(key)).flat())];
    const uses = (colour, keys) => sum(keys, (other) => colours.get(other) === colour);
    const cost = (colour) => colours.size * uses(colour, neighbours) + uses(colour, [...colours.keys()]);
    colours.set(key, cheapest(defaults.palette, cost));
  }
  return colours;
}

/** As `edges_of` does for the picture: the best, one for a pair, while either end has too few. */
function chosenEdges(record, ids, enough, chosen = []) {
  for (const edge of record.graph.edges.toSorted((a, b) => b.score - a.score)) {
    const ends = [edge.subject, edge.object];
    const [first, second] = ends.map((id) => chosen.filter(({ subject, object }) => id === subject || id === object));
    const wanted = Math.min(first.length, second.length) < enough && !first.some((one) => second.includes(one));
    if (wanted && ends.every((id) => ids.has(id))) chosen.push(edge);
  }
  return chosen;
}

/** What the `overview`, the answer for the whole photo, has named can still be pointed at. */
export function sceneOf(record, overview = record) {
  const recalled = recalledNodes(record, overview);
  const all = new Map([...record.graph.nodes, ...recalled].map((node) => [node.id, node]));
  const ids = new Set([...record.captions.flatMap((caption) => [...nodesOf(caption)]), ...recalled.map(({ id }) => id)]);
  for (const node of record.graph.nodes.toSorted((a, b) => b.score - a.score)) {
    if (node.score >= LEAST_SCORE && ids.size < ENOUGH_NODES) ids.add(node.id);
  }
  const nodes = [...ids].map((id) => all.get(id));

  const [things, colours] = [new Map(), thingColours(record.captions)];
  for (const grounding of groundingsOf(record)) {
    const [key, members] = [keyOf(grounding), membersOf(grounding).map((id) => all.get(id))];
    const { word, score } = grounding;
    if (!things.has(key)) things.set(key, { key, members, word, score, colour: colours.get(key), named: true });
  }
  for (const node of nodes) {
    const [key, { label: word, score }] = [String(node.id), node];
    if (!things.has(key)) things.set(key, { key, members: [node], word, score, colour: UNNAMED, named: recalled.includes(node) });
  }

  const pictured = record.captions.flatMap((caption) => chosenEdges(record, new Set(caption.nodes), 2));
  const linked = new Set([...ids].slice(0, MOST_LINKED));
  const edges = [...new Set(pictured)].filter(({ subject, object }) => linked.has(subject) && linked.has(object));
  return { record, nodes, things, edges: chosenEdges(record, linked, 1, edges) };
}

/** The thing that a `caption` names this node as, if it does. */
export function namedAs(scene, caption, node) {
  const things = caption?.groundings.map((grounding) => scene.things.get(keyOf(grounding))) ?? [];
  return cheapest(things.filter((thing) => thing.members.includes(node)), (thing) => thing.members.length);
}

/**
 * Returns a function from a point of the `image` to the thing there, and the node of it. What
 * captions name comes first, with sure things that are no part of those: a face means its person.
 */
export function thingFinder({ record, things }, image) {
  const all = [...things.values()]
    .flatMap((thing) => thing.members.map((node) => ({ thing, node })))
    .filter(({ node }, index, others) => others.findIndex((other) => other.node === node) === index);
  const isPart = ({ box }) => all.some(({ thing, node }) => thing.named && overlap(box, node.box) >= COVERED * area(box));
  const main = all.filter(({ thing, node }) => thing.named || (node.score >= SURE_SCORE && !isPart(node)));
  let masks;
  return (point) => {
    masks ??= masksOf(image, record, main.map(({ node }) => node.box));
    const isUnder = ({ node }) => contains(node.box, point);
    return (
      cheapest(main.filter(isUnder), (one) => -masks[main.indexOf(one)](point)) ??
      cheapest(all.filter(isUnder), ({ node }) => area(node.box))
    );
  };
}
