// Boxes are [x1, y1, x2, y2].

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export const area = ([x1, y1, x2, y2]) => Math.max(x2 - x1, 0) * Math.max(y2 - y1, 0);

export const contains = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;

const overlap = (a, b) =>
  area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);

export const covers = (spot, taken) => taken.reduce((sum, box) => sum + overlap(spot, box), 0);

/** The first of the `spots` that covers the least of what is `taken`. */
export function freeSpot(spots, taken) {
  const covered = spots.map((spot) => covers(spot, taken));
  return spots[covered.indexOf(Math.min(...covered))];
}

/** The CSS that lays a box in pixels over its photo. */
export const placeOn = ({ width, height }, [x1, y1, x2, y2]) => ({
  left: `${(100 * x1) / width}%`,
  top: `${(100 * y1) / height}%`,
  width: `${(100 * (x2 - x1)) / width}%`,
  height: `${(100 * (y2 - y1)) / height}%`,
});
