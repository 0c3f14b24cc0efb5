// The pointer on the photo: hover over an object, click it, or drag a box.

import { byId, html } from "./elements.js";
import { area, clamp, contains, placeOn } from "./geometry.js";
import { light } from "./highlight.js";

/** Screen pixels below which a drag is a shaky click. */
const LEAST_DRAG = 6;

export function startGestures(currentScene, { onObject, onBox }) {
  const stage = byId("stage");
  let drag;

  function inPhoto({ clientX, clientY }) {
    const { record } = currentScene();
    const { left, top, width, height } = stage.getBoundingClientRect();
    return [
      clamp((clientX - left) / width, 0, 1) * record.width,
      clamp((clientY - top) / height, 0, 1) * record.height,
    ];
  }

  /** The smallest, or a table would hide everything on it. */
  function objectAt(event) {
    const point = inPhoto(event);
    const under = currentScene().nodes.filter((node) => contains(node.box, point));
    return under.sort((a, b) => area(a.box) - area(b.box))[0];
  }

  function draggedBox(event) {
    const [[ax, ay], [bx, by]] = [drag.from, inPhoto(event)];
    const [low, high] = [Math.min, Math.max];
    return [low(ax, bx), low(ay, by), high(ax, bx), high(ay, by)].map(Math.round);
  }

  function endDrag() {
    drag?.outline?.remove();
    drag = undefined;
  }

  stage.addEventListener("pointerdown", (event) => {
    endDrag();
    if (event.button !== 0 || !event.isPrimary) return;
    drag = { from: inPhoto(event), x: event.clientX, y: event.clientY };
    stage.setPointerCapture(event.pointerId);
  });

  stage.addEventListener("pointermove", (event) => {
    if (!drag) {
      const node = objectAt(event);
      light(node ? [node.id] : []);
    } else if (drag.outline || Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > LEAST_DRAG) {
      light([]);
      drag.outline ??= byId("regions").appendChild(html("div", { class: "region" }));
      Object.assign(drag.outline.style, placeOn(currentScene().record, draggedBox(event)));
    }
  });

  stage.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const box = drag.outline && draggedBox(event);
    endDrag();
    if (box) {
      if (area(box) > 0) onBox(box);
    } else if (objectAt(event)) {
      onObject(objectAt(event));
    }
  });

  stage.addEventListener("pointercancel", endDrag);
  addEventListener("keydown", ({ key }) => key === "Escape" && endDrag());
}
