// Which of several overlapping boxes a point of the photo belongs to. A box is seldom filled by its
// thing: a face lies in the sky's box, and a sleeve in the box of the flag behind it. So each box
// gets a colour histogram, fitted by expectation-maximisation, and from that a coarse mask.

import { html } from "./elements.js";
import { area, cheapest, clamp, overlap, sum } from "./geometry.js";

/** The photo is read as SIDE × SIDE cells, with LEVELS of each primary colour. */
const [SIDE, LEVELS] = [64, 8];
const ROUNDS = 5;
/** The prior of what has no box, beside about 1 for a box that is as large as the photo. */
const BACKGROUND = 0.25;
/** The share of a box that has to lie in another to be inside it. */
const INSIDE = 0.9;

const around = (at) => [-1, 0, 1].map((step) => clamp(Math.floor(at) + step, 0, SIDE - 1));
const cellsAround = ([x, y]) => around(y).flatMap((row) => around(x).map((column) => SIDE * row + column));
const NEIGHBOURS = Array.from({ length: SIDE ** 2 }, (_, cell) => cellsAround([cell % SIDE, cell / SIDE]));

function cellColours(image) {
  const context = html("canvas", { width: SIDE, height: SIDE }).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, SIDE, SIDE);
  const levels = context.getImageData(0, 0, SIDE, SIDE).data.map((value) => Math.floor((value * LEVELS) / 256));
  return Array.from({ length: SIDE ** 2 }, (_, cell) => sum([0, 1, 2], (rgb) => levels[4 * cell + rgb] * LEVELS ** rgb));
}

/** Highest in the middle of a box, and for a short box, since the long ones are mostly backdrops. */
function priorOf([x1, y1, x2, y2]) {
  // A cell more, so that even a tiny box has one.
  const [width, height] = [x2 - x1 + 1, y2 - y1 + 1];
  const weight = (SIDE / Math.max(width, height)) ** 2;
  return Float32Array.from({ length: SIDE ** 2 }, (_, cell) => {
    const u = (2 * (cell % SIDE) + 1 - x1 - x2) / width;
    const v = (2 * Math.floor(cell / SIDE) + 1 - y1 - y2) / height;
    return Math.max(u * u, v * v) <= 1 ? weight * (3 - u * u - v * v) / 2 : 0;
  });
}

/** For each colour, the share of its cells that a prior covers. A thing's own are mostly in its box. */
function coverage(prior, colours) {
  const [covered, all] = [1e-3, 1].map((start) => new Float32Array(LEVELS ** 3).fill(start));
  colours.forEach((colour, cell) => {
    covered[colour] += prior[cell] > 0;
    all[colour] += 1;
  });
  return covered.map((count, colour) => count / all[colour]);
}

function normalised(masks) {
  const totals = masks[0].map((_, cell) => sum(masks, (mask) => mask[cell]));
  return masks.map((mask) => mask.map((value, cell) => value / totals[cell]));
}

function refitted(prior, mask, colours, shares) {
  // Neighbours have a say, so that a highlight goes with the sleeve that it is on.
  const smooth = prior.map((value, cell) => value && sum(NEIGHBOURS[cell], (other) => mask[other]));
  const [histogram, total] = [new Float32Array(LEVELS ** 3).fill(1e-4), sum(smooth, (value) => value) || 1];
  colours.forEach((colour, cell) => (histogram[colour] += smooth[cell] / total));
  return prior.map((value, cell) => value * histogram[colours[cell]] * shares[colours[cell]]);
}

/** For each of the `boxes`, a function that gives its claim to the surroundings of a point. */
export function masksOf(image, { width, height }, boxes) {
  const inCells = (pixels) => pixels.map((value, index) => (SIDE * value) / (index % 2 ? height : width));
  const colours = cellColours(image);
  const priors = [...boxes.map(inCells).map(priorOf), new Float32Array(SIDE ** 2).fill(BACKGROUND)];
  // A thing inside another often shares its colours, so the outer box counts for both.
  const outermost = (box) => cheapest(boxes.filter((other) => overlap(box, other) >= INSIDE * area(box)), (other) => -area(other));
  const shares = [...boxes.map((box) => boxes.indexOf(outermost(box))), -1].map((index) => coverage(priors.at(index), colours));
  let masks = normalised(priors);
  for (let round = 0; round < ROUNDS; round++) {
    masks = normalised(priors.map((prior, index) => refitted(prior, masks[index], colours, shares[index])));
  }
  return boxes.map((_, index) => (point) => sum(cellsAround(inCells(point)), (cell) => masks[index][cell]));
}
