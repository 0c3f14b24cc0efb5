// The photo on the page: first the user's own file, then the server's upright copy of it.

import { byId, html } from "./elements.js";

export async function loadImage(src) {
  const image = html("img", { id: "photo", draggable: false, src });
  await image.decode();
  return image;
}

/** Undefined for a format that only the server reads. */
export function loadLocally(file) {
  const url = URL.createObjectURL(file);
  return loadImage(url)
    .catch(() => undefined)
    .finally(() => URL.revokeObjectURL(url));
}

/** Without an `image`, an empty frame. */
export function showPhoto({ name, image, notices = [] }, { width, height } = image ?? { width: 3, height: 2 }) {
  byId("photo").replaceWith(Object.assign(image ?? html("span", { id: "photo" }), { alt: name }));
  byId("frame").style.setProperty("--ratio", width / height);
  byId("file-name").textContent = name;
  byId("photo-notices").replaceChildren(...notices.map((notice) => html("p", {}, notice)));
  showWelcome(false);
}

export function showWelcome(shown) {
  byId("welcome").hidden = !shown;
  byId("workspace").hidden = shown;
}
