// Follows a pressed mouse, pen or finger until it lets go.

import { byId } from "./elements.js";
import { clamp } from "./geometry.js";

/** Screen pixels below which a drag is a shaky click, and a box's side is a sliver. */
export const SLIP = 12;

/** Where an event happened, in pixels of a photo of this size. */
export function inPhoto({ clientX, clientY }, size) {
  const { left, top, width, height } = byId("stage").getBoundingClientRect();
  return [
    clamp((clientX - left) / width, 0, 1) * size.width,
    clamp((clientY - top) / height, 0, 1) * size.height,
  ];
}

/** `onCancel` is for Escape, and for a finger that the browser takes over to scroll. */
export function follow(press, { onClick, onMove, onDrop, onCancel }, slip = SLIP) {
  if (press.button !== 0 || !press.isPrimary) return;
  const listening = new AbortController();
  let moved = false;
  const on = (type, wanted, listener) =>
    addEventListener(type, (event) => wanted(event) && listener(event), { signal: listening.signal });
  const own = (event) => event.pointerId === press.pointerId;
  const end = (listener, event) => {
    listening.abort();
    listener?.(event);
  };

  on("pointermove", own, (event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > slip;
    if (moved) onMove?.(event);
  });
  on("pointerup", own, (event) => end(moved ? onDrop : onClick, event));
  on("pointercancel", own, () => end(onCancel));
  on("keydown", ({ key }) => key === "Escape", () => end(onCancel));
}
