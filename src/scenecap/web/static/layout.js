// Where the nodes of a graph go, and the way that an edge takes between them.

import { boxAround, centreOf, contains, sum } from "./geometry.js";

const ROUNDS = 6;
/** Pixels kept clear around a node. */
const CLEAR = 4;
/** Pixels of an edge below which it has no room for its label. */
const SHORT = 70;
/** Seats for each node, so that there are empty ones for edges to pass through. */
const SPARE = 1.5;
/** A seat's best width, in heights. */
const SEAT_SHAPE = 2.2;
/** Pixels by which an edge's control point may lie to one side, the least first. */
const BENDS = [0, 24, 48, 72, 100, 130, 170, 220].flatMap((bend) => [bend, -bend]);

const grown = ([x1, y1, x2, y2]) => [x1 - CLEAR, y1 - CLEAR, x2 + CLEAR, y2 + CLEAR];
const side = ([ax, ay], [bx, by], [x, y]) => (bx - ax) * (y - ay) - (by - ay) * (x - ax);
const cross = ([a, b], [c, d]) => side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0;

/** Whether a line passes through a box that holds neither of its ends: it then cuts a diagonal. */
const pierces = (line, [x1, y1, x2, y2]) => cross(line, [[x1, y1], [x2, y2]]) || cross(line, [[x1, y2], [x2, y1]]);

function tangle(boxes, edges) {
  const lines = edges.map((edge) => [edge.subject, edge.object].map((id) => centreOf(boxes.get(id))));
  const all = [...boxes].map(([id, box]) => [id, grown(box)]);
  return sum([...edges.entries()], ([index, { subject, object }]) => {
    const [line, [a, b]] = [lines[index], [subject, object].map((id) => boxes.get(id))];
    const gap = Math.hypot(...[0, 1].map((axis) => Math.max(a[axis] - b[axis + 2], b[axis] - a[axis + 2], 0)));
    const under = sum(all, ([id, box]) => id !== subject && id !== object && pierces(line, box));
    return 6 * under + sum(lines, (other) => cross(line, other)) + Math.max(SHORT - gap, 0) / 12 + gap / 400;
  });
}

/** The columns and rows of seats for nodes of these `sizes` in an area. */
export function gridFor(sizes, [width, height]) {
  const wanted = Math.ceil(SPARE * sizes.size);
  const rows = Math.ceil(Math.sqrt((wanted * SEAT_SHAPE * height) / width));
  const widest = Math.max(...[...sizes.values()].map(([across]) => across));
  const fitting = Math.max(Math.floor(width / (widest + 2 * CLEAR)), 1);
  const columns = Math.min(Math.max(Math.ceil(wanted / rows), 2), fitting);
  return [columns, Math.max(Math.ceil(wanted / columns) - 1, Math.ceil(sizes.size / columns), Math.min(rows, 3))];
}

/** The seats, moved apart until those that are `taken` reach as far as all of them did. */
function stretched(seats, taken) {
  const extent = (points, axis) => [Math.min, Math.max].map((pick) => pick(...points.map((point) => point[axis])));
  return seats.map((seat) =>
    seat.map((value, axis) => {
      const [[start, end], [low, high]] = [extent(seats, axis), extent(taken, axis)];
      return start + (end - start) * (high > low ? (value - low) / (high - low) : 0.5);
    }),
  );
}

/** A map from each id to its box. Nodes change seats for as long as that untangles the edges. */
export function layOut(sizes, edges, [columns, rows], [width, height]) {
  const seats = Array.from({ length: columns * rows }, (_, index) => [
    (((index % columns) + 0.5) * width) / columns,
    rows > 1 ? 18 + (Math.floor(index / columns) * (height - 36)) / (rows - 1) : height / 2,
  ]);
  const boxesOf = (seated, places = seats) =>
    new Map(seated.flatMap((id, seat) => (id === undefined ? [] : [[id, boxAround(places[seat], sizes.get(id))]])));

  // To start with, the busiest nodes take the seats in the middle.
  const degree = (id) => sum(edges, (edge) => edge.subject === id || edge.object === id);
  const offCentre = ([x, y]) => Math.hypot(x / width - 0.5, y / height - 0.5);
  seats.sort((a, b) => offCentre(a) - offCentre(b));
  const busiest = [...sizes.keys()].sort((a, b) => degree(b) - degree(a));
  let seated = seats.map((_, seat) => busiest[seat]);
  let least = tangle(boxesOf(seated), edges);
  for (let round = 0, before; round < ROUNDS && least !== before; round++) {
    before = least;
    for (let i = 0; i < seats.length; i++) {
      for (let j = 0; j < i; j++) {
        const swapped = seated.with(i, seated[j]).with(j, seated[i]);
        const cost = tangle(boxesOf(swapped), edges);
        if (cost < least) [seated, least] = [swapped, cost];
      }
    }
  }
  return boxesOf(seated, stretched(seats, seats.filter((_, seat) => seated[seat] !== undefined)));
}

/** Points along the straightest curve between two boxes that stays in the area and off the `others`. */
export function route(from, to, others, [width, height]) {
  const [[ax, ay], [bx, by]] = [from, to].map(centreOf);
  const length = Math.hypot(bx - ax, by - ay);
  const steps = Math.ceil(length / 2);
  const touches = (boxes, point) => boxes.some((box) => contains(grown(box), point));
  for (const bend of BENDS) {
    const points = Array.from({ length: steps }, (_, step) => {
      const t = step / steps;
      const aside = (2 * t * (1 - t) * bend) / length;
      return [ax + t * (bx - ax) - aside * (by - ay), ay + t * (by - ay) + aside * (bx - ax)];
    }).filter((point) => !touches([from, to], point));
    const clear = points.every((point) => contains([0, 0, width, height], point) && !touches(others, point));
    if (clear && points.length > 1) return points;
  }
}
