// Each photo has an entry in the browser's history, which holds its last answer for Back and reload.

import { RemotePhoto } from "./api.js";
import { loadImage } from "./photo.js";

/** Those opened since the page was loaded. They have their files, so can be uploaded again. */
const photos = new Map();

export function remember({ photo, query, targets, settings, record, overview, unfinished }, isNew) {
  const { address, name, notices } = photo;
  photos.set(address, photo);
  const answer = { query: String(query), targets, settings, record, overview, unfinished };
  history[isNew ? "pushState" : "replaceState"]({ address, name, notices, answer }, "");
}

/** The answer that an entry's state holds. */
export async function recall({ address, name, notices, answer }) {
  const photo = photos.get(address) ?? Object.assign(new RemotePhoto({ name }, notices), { address });
  photo.image ??= await loadImage(photo.preview).catch(() => {
    throw new Error(`The server no longer has ${name}. Open it again.`);
  });
  return { ...answer, photo, query: new URLSearchParams(answer.query) };
}
