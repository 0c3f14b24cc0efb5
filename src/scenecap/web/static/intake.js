// The ways of giving the page a photo: pick, drop, paste, or click an example.

import defaults from "./defaults.js";
import { byId } from "./elements.js";
import { showError } from "./notices.js";

/** `open` is given a file, and any notices about it. */
export function onPhoto(open) {
  function openFirst(files, how) {
    const several = `${files.length} files were ${how}. This is the first; the page takes one at a time.`;
    open(files[0], files.length > 1 ? [several] : []);
  }

  const picker = byId("file");
  picker.accept = ["image/*", ...defaults.suffixes];
  picker.addEventListener("change", () => {
    if (picker.files.length) open(picker.files[0]);
    picker.value = ""; // Or picking the same file again would be no change.
  });
  for (const button of document.querySelectorAll("[data-choose]")) {
    button.addEventListener("click", () => picker.click());
  }

  for (const button of document.querySelectorAll("[data-example]")) {
    const name = button.dataset.example;
    button.addEventListener("click", () =>
      fetch(`/static/examples/${name}`)
        .then((response) => response.blob())
        .then(
          (blob) => open(new File([blob], name)),
          () => showError(`${name}: the server does not answer.`),
        ),
    );
  }

  addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    openFirst(event.clipboardData.files, "pasted");
  });

  const showTarget = (shown) => document.body.classList.toggle("dropping", shown);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    showTarget(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
  addEventListener("drop", (event) => {
    showTarget(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (!items.length && event.target.matches(".field")) return;
    event.preventDefault();
    const files = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory).map((item) => item.getAsFile());
    if (files.length) openFirst(files, "dropped");
    else if (items.length) showError("That was a folder. Drop one photo, or give the folder to scenecap caption.");
    else showError("That was a link or text. Save the photo, then drop its file.");
  });
}
