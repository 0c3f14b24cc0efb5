// What the page is waiting for, what it has just done, and what went wrong.

import { byId } from "./elements.js";

let fading;

export function showBusy(text) {
  clearTimeout(fading);
  byId("status").textContent = text;
  byId("status").classList.toggle("busy", Boolean(text));
}

export function showDone(text) {
  showBusy("");
  byId("status").textContent = text;
  fading = setTimeout(showBusy, 1500, "");
}

export function showError(text) {
  byId("error-text").textContent = text;
  byId("error").hidden = !text;
}

byId("dismiss").addEventListener("click", () => showError(""));
