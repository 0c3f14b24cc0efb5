// A record as the page shows it. A thing is what a noun names: one node, or a plural's several.

import defaults from "./defaults.js";
import { area, centreOf, cheapest, contains, sum } from "./geometry.js";

const UNNAMED = "var(--unnamed)";
const LEAST_SCORE = 0.1;
const ENOUGH_NODES = 10;
/** Further nodes are listed without edges: laying out more is slow, and nobody could read it. */
const MOST_LINKED = 24;

const membersOf = (grounding) => [...new Set([grounding.node, ...grounding.members])];

export const keyOf = (grounding) => membersOf(grounding).sort((a, b) => a - b).join(" ");

export const nodesOf = (caption) =>
  new Set(caption ? [...caption.groundings.flatMap(membersOf), ...caption.nodes] : []);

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

export function sceneOf(record) {
  const all = new Map(record.graph.nodes.map((node) => [node.id, node]));
  const ids = new Set(record.captions.flatMap((caption) => [...nodesOf(caption)]));
  for (const node of record.graph.nodes.toSorted((a, b) => b.score - a.score)) {
    if (node.score >= LEAST_SCORE && ids.size < ENOUGH_NODES) ids.add(node.id);
  }
  const nodes = [...ids].map((id) => all.get(id));

  const [things, colours] = [new Map(), thingColours(record.captions)];
  for (const grounding of record.captions.flatMap((caption) => caption.groundings)) {
    const [key, members] = [keyOf(grounding), membersOf(grounding).map((id) => all.get(id))];
    const { word, score } = grounding;
    if (!things.has(key)) things.set(key, { key, members, word, score, colour: colours.get(key), named: true });
  }
  for (const node of nodes) {
    const [key, { label: word, score }] = [String(node.id), node];
    if (!things.has(key)) things.set(key, { key, members: [node], word, score, colour: UNNAMED, named: false });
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
 * The thing, and the node of it, that a point of the photo means. What the captions name comes
 * first. Then a small box beats a large one, except close to the large one's middle.
 */
export function thingAt(scene, point) {
  const under = [...scene.things.values()]
    .flatMap((thing) => thing.members.map((node) => ({ thing, node })))
    .filter(({ node }) => contains(node.box, point));
  const named = under.filter(({ thing }) => thing.named);
  return cheapest(named.length ? named : under, ({ node: { box } }) => {
    const offsets = centreOf(box).map((middle, axis) => Math.abs(point[axis] - middle) / (middle - box[axis]));
    return area(box) * Math.max(...offsets);
  });
}
