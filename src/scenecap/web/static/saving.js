// Taking results away: to the clipboard, or as files.

import { html } from "./elements.js";
import { showDone, showError } from "./notices.js";

export async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain HTTP, only pages on this machine have navigator.clipboard.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    removeEventListener("copy", fill);
    if (!copied) return showError("The browser refused to copy. Select the caption instead.");
  }
  showError("");
  showDone("Copied");
}

/** Named as the command line would: dog.jpg gives dog.captions.png. */
export function download(blob, photoName, extension) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: `${photoName.replace(/\.[^.]*$/, "")}.captions.${extension}` }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
  showError("");
}
