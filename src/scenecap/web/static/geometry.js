// Boxes are [x1, y1, x2, y2].

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

/** The first of the `items` that costs the least. */
export function cheapest(items, cost) {
  const costs = items.map(cost);
  return items[costs.indexOf(Math.min(...costs))];
}

export const area = ([x1, y1, x2, y2]) => Math.max(x2 - x1, 0) * Math.max(y2 - y1, 0);

export const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];

export const boxAround = ([x, y], [width, height]) =>
  [x - width / 2, y - height / 2, x + width / 2, y + height / 2];

export const contains = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;

export const overlap = (a, b) =>
  area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);

export const iou = (a, b) => overlap(a, b) / (area(a) + area(b) - overlap(a, b));

export const covers = (spot, taken) => sum(taken, (box) => overlap(spot, box));

export function screenBox(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return [left, top, right, bottom];
}

/** The CSS that lays a box in pixels over its photo. */
export const placeOn = ({ width, height }, [x1, y1, x2, y2]) => ({
  left: `${(100 * x1) / width}%`,
  top: `${(100 * y1) / height}%`,
  width: `${(100 * (x2 - x1)) / width}%`,
  height: `${(100 * (y2 - y1)) / height}%`,
});
