// The sliders, and the query parameters that they stand for.

import { byId } from "./elements.js";

const VARIETIES = [
  { name: "Likeliest", sampling: {} },
  { name: "Some", sampling: { top_k: 3, temperature: 0.7 } },
  { name: "More", sampling: { top_k: 5, temperature: 1 } },
  { name: "Most", sampling: { top_k: 10, temperature: 1.2 } },
];
const [count, variety, caution] = ["count", "variety", "caution"].map(byId);
let seed = 0;

function showValues() {
  const { name } = VARIETIES[variety.value];
  byId("count-value").textContent = count.value;
  byId("variety-value").textContent = name;
  variety.setAttribute("aria-valuetext", name);
  byId("caution-value").textContent = caution.valueAsNumber.toFixed(2);
  byId("shuffle").hidden = variety.value === "0";
  byId("variety-note").hidden = variety.value !== "0";
}

/** `modelCaution` is null for a model that has no such setting. */
export function startSettings(modelCaution, onChange) {
  caution.value = modelCaution ?? 0;
  caution.parentElement.hidden = modelCaution === null;
  byId("controls").addEventListener("input", showValues);
  byId("controls").addEventListener("change", onChange);
  byId("shuffle").addEventListener("click", () => {
    seed += 1;
    onChange();
  });
  showValues();
}

export function settingsQuery() {
  const query = new URLSearchParams({ n: count.value, ...VARIETIES[variety.value].sampling });
  if (query.has("top_k")) query.set("seed", seed);
  if (!caution.parentElement.hidden) query.set("caution", caution.value);
  return query;
}
