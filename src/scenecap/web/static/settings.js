// The sliders and the switch, and the query parameters that they stand for.

import defaults from "./defaults.js";
import { byId } from "./elements.js";

const VARIETIES = [
  { name: "Likeliest", sampling: {} },
  { name: "Some", sampling: { top_k: 3, temperature: 0.7 } },
  { name: "More", sampling: { top_k: 5, temperature: 1 } },
  { name: "Most", sampling: { top_k: 10, temperature: 1.2 } },
];
const [count, variety, caution, detail] = ["count", "variety", "caution", "detail"].map(byId);
let seed = 0;

function showValues() {
  const { name } = VARIETIES[variety.value];
  count.disabled = detail.checked;
  byId("count-value").textContent = detail.checked ? 1 : count.value;
  byId("variety-value").textContent = name;
  variety.setAttribute("aria-valuetext", name);
  byId("caution-value").textContent = caution.valueAsNumber.toFixed(2);
  byId("shuffle").hidden = variety.value === "0";
  byId("variety-note").hidden = variety.value !== "0";
}

export function startSettings(onChange) {
  caution.value = defaults.caution ?? 0;
  caution.parentElement.hidden = defaults.caution === null;
  if (defaults.verifies) byId("caution-note").textContent = "The least score shown";
  detail.parentElement.hidden = !defaults.detail;
  byId("settings").addEventListener("input", showValues);
  byId("settings").addEventListener("change", onChange);
  byId("shuffle").addEventListener("click", () => {
    seed += 1;
    onChange();
  });
  showValues();
}

export const currentSettings = () => ({
  values: [count.value, variety.value, caution.value, detail.checked, seed],
  parameters: {
    ...(detail.checked ? { n: 1, detail: true } : { n: count.value }),
    ...VARIETIES[variety.value].sampling,
    ...(variety.value !== "0" && { seed }),
    ...(defaults.caution !== null && { caution: caution.value }),
  },
});

export function restoreSettings({ values }) {
  [count.value, variety.value, caution.value, detail.checked, seed] = values;
  showValues();
}
