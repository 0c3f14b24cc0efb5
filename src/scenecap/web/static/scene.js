// A record as the page shows it: which of its many nodes and edges appear, and in what colours.

// The colours of the drawn picture.
const PALETTE = [
  "#d62839", "#1d6fd8", "#1b8a4b", "#d96a00", "#8a3ffc", "#008a93",
  "#d02691", "#7d6b00", "#3d3fb0", "#8d4e2a", "#56790f", "#52616e",
];
const LEAST_SCORE = 0.1;
const ENOUGH_NODES = 12;

export const membersOf = (grounding) => [...new Set([grounding.node, ...grounding.members])];

export const nodesOf = (caption) =>
  new Set(caption ? [...caption.groundings.flatMap(membersOf), ...caption.nodes] : []);

/** Objects keep the colours that they had in the `earlier` scene of the same photo. */
export function sceneOf(record, earlier) {
  const { nodes, edges } = record.graph;
  const ids = new Set(record.captions.flatMap((caption) => [...nodesOf(caption)]));
  for (const node of nodes.toSorted((a, b) => b.score - a.score)) {
    if (node.score >= LEAST_SCORE && ids.size < ENOUGH_NODES) ids.add(node.id);
  }

  // By box, since ids change when a region or a label is added.
  const colours = new Map(earlier?.colours);
  const shown = [...ids].map((id) => {
    const key = nodes[id].box.join();
    if (!colours.has(key)) colours.set(key, PALETTE[colours.size % PALETTE.length]);
    return { ...nodes[id], colour: colours.get(key) };
  });

  // One edge for each pair: "cup on table" makes "table with cup" needless.
  const pairs = new Map();
  for (const edge of edges.toSorted((a, b) => a.score - b.score)) {
    const ends = [edge.subject, edge.object];
    if (ends.every((id) => ids.has(id))) pairs.set(ends.sort().join(), edge);
  }
  return { record, colours, nodes: shown, edges: [...pairs.values()].reverse() };
}
