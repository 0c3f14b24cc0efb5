// The pointer on the photo: hover over a thing, click or tap it, or drag a box.

import { SLIP, follow, inPhoto } from "./dragging.js";
import { byId, html } from "./elements.js";
import { placeOn } from "./geometry.js";
import { light, litKey } from "./highlight.js";

const stage = byId("stage");

/** A finger scrolls the page, unless the user has asked to draw. */
export function letFingerDraw(wanted) {
  stage.classList.toggle("drawing", wanted);
  byId("draw-box").setAttribute("aria-pressed", wanted);
}

/** The listeners that draw a box from where the pointer was pressed. */
function drawing(press, size, onBox) {
  const [outline, from] = [html("div", { class: "region" }), inPhoto(press, size)];
  function boxTo(event) {
    const to = inPhoto(event, size);
    return [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => Math.round(pick(from[axis], to[axis]))));
  }
  return {
    onMove(event) {
      light();
      byId("regions").append(outline);
      Object.assign(outline.style, placeOn(size, boxTo(event)));
    },
    onDrop(event) {
      const { width, height } = outline.getBoundingClientRect();
      outline.remove();
      if (Math.min(width, height) < SLIP) return;
      letFingerDraw(false);
      onBox(boxTo(event));
    },
    onCancel: () => outline.remove(),
  };
}

export function startGestures(currentAnswer, { onObject, onBox }) {
  /** The key of the thing that the last press lit, if that was a tap on the photo. */
  let tapped;

  function pointedAt(event) {
    const { scene, thingAt } = currentAnswer();
    const tagged = scene.things.get(event.target.closest(".tag")?.dataset.nodes);
    return tagged ? { thing: tagged, node: tagged.members[0] } : thingAt(inPhoto(event, scene.record));
  }

  // After the stage's own listener has read it.
  addEventListener("pointerdown", () => (tapped = undefined));

  stage.addEventListener("pointermove", (event) => {
    if (!event.buttons) light(pointedAt(event)?.thing.key);
  });

  stage.addEventListener("pointerdown", (press) => {
    const [found, finger] = [pointedAt(press), press.pointerType === "touch"];
    const again = found && found.thing.key === tapped && tapped === litKey();
    const onRegion = press.target.closest(".region");
    // Now, since losing the focus after a tap would put out what the tap has lit.
    if (!onRegion) document.activeElement.blur();
    const onClick = () => {
      light(found?.thing.key);
      if (!found || onRegion) return;
      // A finger cannot hover, so its first tap only lights.
      if (finger && !again) tapped = found.thing.key;
      else onObject(found.node);
    };
    const draws = !onRegion && (!finger || stage.classList.contains("drawing"));
    follow(press, { onClick, ...(draws && drawing(press, currentAnswer().record, onBox)) });
  });

  byId("draw-box").addEventListener("click", () => letFingerDraw(!stage.classList.contains("drawing")));
}
