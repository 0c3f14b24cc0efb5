// What the user asks about: boxes, objects and nouns, described together; or a caption to check.

import { byId, html } from "./elements.js";
import { showError } from "./notices.js";
import { regionOutline } from "./regions.js";
import { wordsAt } from "./scene.js";

/** Whether a target is sent as a box, which the model names afresh, rather than as a noun. */
export const isRegion = ({ box, byName }) => Boolean(box) && !byName;

export class Pointing {
  /** Each has a `name`. A box or an object has a `box` and a `number`; a caption has its `text`. */
  #targets = [];
  #size;
  #most;
  #onChange;

  constructor(most, onChange) {
    this.#most = most;
    this.#onChange = onChange;
    byId("add-box").addEventListener("click", () => {
      const { width, height } = this.#size;
      const corner = [width, height].map((side) => Math.floor(side / 3));
      this.addBox([...corner, width - corner[0], height - corner[1]]);
    });
    byId("clear").addEventListener("click", () => this.#remove(() => true));
  }

  /** Puts these targets on a photo of this size, without asking anything. */
  restore(size, targets = []) {
    this.#size = size;
    this.#targets = structuredClone(targets);
    this.#show();
  }

  get targets() {
    return structuredClone(this.#targets);
  }

  /** The query for these targets. A caption to check needs none of the `settings`. */
  query(settings) {
    const text = this.#targets[0]?.text;
    if (text) return new URLSearchParams({ text });
    const pairs = this.#targets.map((target) => (isRegion(target) ? ["region", target.box] : ["about", target.name]));
    return new URLSearchParams([...Object.entries(settings), ...pairs]);
  }

  /** An object whose name did not lead the model to it is sent as a box from now on. Returns whether any is. */
  fallBackOnBoxes(record) {
    const missed = this.#targets.filter(
      ({ name, box, byName }) => byName && !record.unanswered.includes(name) && !wordsAt(record, box).length,
    );
    for (const target of missed) target.byName = false;
    return missed.length > 0;
  }

  addBox(box) {
    if (this.#add({ name: "Box", box, drawn: true })) byId("regions").lastChild.focus({ preventScroll: true });
  }

  /** Returns whether the noun is now among the targets. */
  addNoun(name) {
    return this.#targets.some((other) => !other.box && other.name === name) || this.#add({ name });
  }

  /** `isOf` tells whether a box stands for the object. A drawn one that does is left as it is. */
  toggleObject(object, isOf) {
    const isNamesake = ({ name, byName }) => byName && object.byName && name === object.name;
    const same = this.#targets.find((target) => target.box && (isOf(target.box) || isNamesake(target)));
    if (!same) this.#add(object);
    else if (!same.drawn) this.#change(this.#targets.filter((target) => target !== same));
  }

  check(text) {
    this.#change([{ name: "Your caption", text }]);
  }

  #add(target) {
    const others = this.#targets.filter((other) => !other.text);
    if (others.length >= this.#most) {
      showError(`At most ${this.#most} things can be described together.`);
      return false;
    }
    const number = 1 + Math.max(0, ...others.map((other) => other.number ?? 0));
    this.#change([...others, target.box ? { ...target, number } : target]);
    return true;
  }

  #remove(unwanted) {
    this.#change(this.#targets.filter((target) => !unwanted(target)));
    byId("add-box").focus({ preventScroll: true }); // What had the focus is gone.
  }

  #change(targets) {
    this.#targets = targets;
    this.#show();
    this.#onChange();
  }

  #show() {
    byId("pointed").replaceChildren();
    byId("regions").replaceChildren();
    for (const target of this.#targets) {
      const { name, box, number } = target;
      const onRemove = () => this.#remove((other) => other === target);
      const onMove = (moved) => {
        target.box = moved;
        this.#onChange();
      };
      const chip = { "aria-label": `Remove ${name} ${number ?? ""}`.trim(), on: { click: onRemove } };
      byId("pointed").append(html("li", {}, html("button", chip, box ? html("b", {}, number) : "", name)));
      if (box) byId("regions").append(regionOutline(target, this.#size, { onMove, onRemove }));
    }
    byId("clear").hidden = this.#targets.length === 0;
    byId("settings").disabled = this.#targets.some((target) => target.text);
  }
}
