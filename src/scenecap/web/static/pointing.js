// What the user has pointed at: boxes, objects and nouns, described together.

import { byId, html } from "./elements.js";
import { showError } from "./notices.js";
import { regionOutline } from "./regions.js";

export class Pointing {
  /** Each has a `name`, and a `box` unless it is a typed noun. */
  #targets = [];
  #size;
  #drawn = 0;
  #most;
  #onChange;

  constructor(most, onChange) {
    this.#most = most;
    this.#onChange = onChange;
    byId("ask").addEventListener("submit", (event) => {
      event.preventDefault();
      const name = byId("noun").value.trim();
      byId("noun").value = "";
      if (name && !this.#targets.some((other) => !other.box && other.name === name)) {
        this.#add({ name });
      }
    });
    byId("add-box").addEventListener("click", () => {
      const { width, height } = this.#size;
      const corner = [width, height].map((side) => Math.floor(side / 3));
      this.addBox([...corner, width - corner[0], height - corner[1]]);
      byId("regions").lastElementChild?.focus();
    });
    byId("clear").addEventListener("click", () => this.#remove(() => true));
  }

  /** Start again on a photo of this size. */
  reset(size) {
    this.#size = size;
    this.#drawn = 0;
    this.targets = [];
  }

  get targets() {
    return structuredClone(this.#targets);
  }

  set targets(targets) {
    this.#targets = structuredClone(targets);
    this.#show();
  }

  addTo(query) {
    for (const { name, box } of this.#targets) {
      query.append(box ? "region" : "about", box ?? name);
    }
    return query;
  }

  addBox(box) {
    this.#add({ name: `Box ${++this.#drawn}`, box });
  }

  toggleObject({ label, box }) {
    const same = (target) => String(target.box) === String(box);
    if (this.#targets.some(same)) this.#change(this.#targets.filter((target) => !same(target)));
    else this.#add({ name: label, box });
  }

  #add(target) {
    if (this.#targets.length < this.#most) this.#change([...this.#targets, target]);
    else showError(`At most ${this.#most} things can be described together.`);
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
      const onRemove = () => this.#remove((other) => other === target);
      const onMove = (box) => {
        target.box = box;
        this.#onChange();
      };
      const chip = { "aria-label": `Remove ${target.name}`, on: { click: onRemove } };
      byId("pointed").append(html("li", {}, html("button", chip, target.name)));
      if (target.box) byId("regions").append(regionOutline(target, this.#size, { onMove, onRemove }));
    }
    byId("hint").hidden = this.#targets.length > 0;
    byId("clear").hidden = this.#targets.length === 0;
  }
}
