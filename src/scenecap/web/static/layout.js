// Where the nodes of a graph go.

const ROUNDS = 6;
/** Pixels between two nodes' centres below which their edge has no room for its label. */
const SHORT = 130;

const length = (p, q) => Math.hypot(p[0] - q[0], p[1] - q[1]);

const side = ([ax, ay], [bx, by], [x, y]) => (bx - ax) * (y - ay) - (by - ay) * (x - ax);

const cross = ([a, b], [c, d]) =>
  side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;

/** Whether a line runs through, or close by, a node that is not one of its ends. */
function grazes([a, b], point) {
  return point !== a && point !== b && length(a, point) + length(point, b) < 1.02 * length(a, b);
}

function tangle(ids, edges, seats) {
  const lines = edges.map((edge) => [edge.subject, edge.object].map((id) => seats[ids.indexOf(id)]));
  const count = (items, test) => items.filter(test).length;
  return lines.reduce(
    (sum, line) =>
      sum +
      count(lines, (other) => cross(line, other)) +
      Math.max(SHORT - length(...line), 0) / 2 +
      12 * count(seats, (seat) => grazes(line, seat)),
    0,
  );
}

/** Turned so that no seat is level with the middle, where a phone has no room for a label. */
function ring(count) {
  const turn = count > 2 && count % 4 === 2 ? 0 : 0.5;
  return Array.from({ length: count }, (_, index) => {
    const angle = (2 * Math.PI * (index + turn)) / count;
    return [-Math.sin(angle), Math.cos(angle)];
  });
}

/** Stretch the seats until they reach every side of an area of this size. */
function stretched(seats, size) {
  const [xs, ys] = [0, 1].map((axis) => {
    const values = seats.map((seat) => seat[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map((value) => size[axis] * (high - low < 1e-6 ? 0.5 : (value - low) / (high - low)));
  });
  return xs.map((x, index) => [x, ys[index]]);
}

/** Nodes swap seats for as long as that untangles the edges. */
function seated(ids, edges, seats) {
  let least = tangle(ids, edges, seats);
  for (let round = 0; round < ROUNDS && least > 0; round++) {
    for (let i = 0; i < ids.length; i++) {
      for (let j = 0; j < i; j++) {
        const swapped = ids.with(i, ids[j]).with(j, ids[i]);
        const cost = tangle(swapped, edges, seats);
        if (cost < least) [ids, least] = [swapped, cost];
      }
    }
  }
  return { cost: least, places: new Map(ids.map((id, index) => [id, seats[index]])) };
}

/** A map from each id to its [x, y] within `size`: in a ring, with one in the middle if it helps. */
export function layOut(nodeIds, edges, size) {
  const degree = (id) => edges.filter((edge) => edge.subject === id || edge.object === id).length;
  const ids = nodeIds.toSorted((a, b) => degree(b) - degree(a));
  const around = seated(ids, edges, stretched(ring(ids.length), size));
  if (ids.length < 4) return around.places;
  const wheel = seated(ids, edges, stretched([[0, 0], ...ring(ids.length - 1)], size));
  return (wheel.cost <= around.cost ? wheel : around).places;
}
