// The ways of giving the page a photo: pick, drop, paste, or click an example.

import { byId } from "./elements.js";
import { showError } from "./notices.js";

export function onPhoto(open) {
  const picker = byId("file");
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
    open(event.clipboardData.files[0]);
  });

  const showTarget = (shown) => document.body.classList.toggle("dropping", shown);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    showTarget(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", (event) => event.relatedTarget || showTarget(false));
  addEventListener("drop", (event) => {
    showTarget(false);
    const [file] = event.dataTransfer.files;
    if (!file && event.target === byId("noun")) return;
    event.preventDefault();
    if (file) open(file);
    else showError("That was a link or text. Save the photo, then drop its file.");
  });
}
