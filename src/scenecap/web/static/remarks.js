// What the page says above the captions: what is missing from an answer, why, and what to doubt.

import defaults from "./defaults.js";
import { iou } from "./geometry.js";
import { isRegion } from "./pointing.js";
import { wordsAt } from "./scene.js";

const listed = (type, items) => new Intl.ListFormat("en", { type }).format(items);

function onWords({ captions }, checking) {
  const doubted = captions.flatMap(({ unsupported }) => unsupported.map(({ word, kind }) => `“${word}” (${kind})`));
  const remarks = doubted.length ? [`The model found no evidence of ${listed("disjunction", new Set(doubted))}.`] : [];
  if (!checking) return remarks;
  const limits = defaults.verifies
    ? "Unmarked words may still be wrong, above all counts, relations, names and writing."
    : "This model checks only things. It has not checked colours, counts, actions, relations or places.";
  const idle = !doubted.length && !captions[0].groundings.length;
  return [...remarks, `${idle ? "This names no thing that has a box. " : ""}${limits}`];
}

/** The record numbers the regions that were sent, where the page's boxes keep their own numbers. */
function unansweredOf({ captions, unanswered, not_found: absent }, targets) {
  const regions = targets.filter(isRegion);
  const nameOf = (target) => (isRegion(target) ? `region ${regions.indexOf(target) + 1}` : target.name);
  return targets.filter((target) =>
    captions.length ? unanswered.includes(nameOf(target)) : !absent.includes(nameOf(target)),
  );
}

/** Says why a sentence is missing, where the caution is not the cause. */
const adviceOn = ({ review }) => review.flatMap((reason) => defaults.advice[reason] ?? []);

function onTargets(record, targets, { n, detail, caution }) {
  const advised = adviceOn(record).length > 0;
  const cautious = Number(caution) > 0 && !advised;
  if (!targets.length && !record.captions.length) {
    if (advised) return [];
    return [cautious ? "No caption is sure enough. Lower the caution." : "Nothing was recognised. Try drawing a box."];
  }
  return unansweredOf(record, targets).map((target) => {
    const name = target.box ? `Box ${target.number}` : `“${target.name}”`;
    // A model that lists unanswered regions makes a node of each one in which it sees something.
    const hasNode = () => record.graph.nodes.some(({ box }) => iou(box, target.box) > 0.99);
    const blank = isRegion(target) && record.unanswered.length && !hasNode();
    const remedies = [
      ...(cautious ? ["lower the caution"] : []),
      ...(!detail && n < targets.length ? ["ask for more captions"] : []),
    ];
    if (!blank && remedies.length) return `${name} got no sentence: ${listed("disjunction", remedies)}.`;
    if (!blank && advised) return `${name} got no sentence.`;
    if (!isRegion(target)) return `${name} was found, but got no sentence. Try more variety.`;
    return `${name} got no sentence: nothing was recognised there. Try a larger box, or another place.`;
  });
}

function onRenamed(record, targets) {
  const unanswered = unansweredOf(record, targets);
  return targets.filter((target) => !unanswered.includes(target)).flatMap(({ name, box, number, drawn }) => {
    const words = box && !drawn ? wordsAt(record, box) : [];
    if (!words.length || words.some((word) => word.includes(name) || name.includes(word))) return [];
    return [`Box ${number} was tagged “${name}”. On a closer look, the model calls it “${words[0]}”.`];
  });
}

export function remarksOn({ record, targets, settings, unfinished, cutShort }) {
  const checking = Boolean(targets[0]?.text);
  const { not_found: absent, review } = record;
  return [
    ...absent.map((noun) => `“${noun}” was not found in this photo.`),
    ...(checking || unfinished ? [] : [...onTargets(record, targets, settings.parameters), ...onRenamed(record, targets)]),
    ...adviceOn(record),
    ...onWords(record, checking),
    ...(cutShort ? ["The other captions did not come. Change a setting to ask again."] : []),
    ...(review.length ? [`Needs review: ${review.join(", ")}.`] : []),
  ];
}
