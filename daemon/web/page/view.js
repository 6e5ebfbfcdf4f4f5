// Elements are made once and then changed in place, which keeps the selection and the scroll position.
// Text reaches them only through textContent.

import { printable } from "./format.js";

// An element, and its descendants by their data-slot names.
export class View {
  constructor(root) {
    this.root = root;
    this.slots = {};
    for (const slot of root.querySelectorAll("[data-slot]")) this.slots[slot.dataset.slot] = slot;
  }

  static fromTemplate(id) {
    return new View(document.getElementById(id).content.firstElementChild.cloneNode(true));
  }

  setText(textBySlot) {
    for (const [slot, raw] of Object.entries(textBySlot)) {
      const text = printable(raw);
      if (this.slots[slot].textContent !== text) this.slots[slot].textContent = text;
    }
  }

  setVisible(flagBySlot) {
    for (const [slot, isVisible] of Object.entries(flagBySlot)) this.slots[slot].hidden = !isVisible;
  }

  setBar(slot, fraction) {
    this.slots[slot].style.width = `${(100 * fraction).toFixed(1)}%`;
  }
}

// The children of an element, one for each item.
export class List {
  #views = new Map();

  constructor(parent, keyOf, makeView) {
    Object.assign(this, { parent, keyOf, makeView });
  }

  show(items, update) {
    const views = new Map();
    items.forEach((item, index) => {
      let key = String(this.keyOf(item));
      while (views.has(key)) key += "+";
      const view = this.#views.get(key) ?? this.makeView();
      views.set(key, view);
      update(view, item, index);
    });
    for (const [key, view] of this.#views) {
      if (!views.has(key)) view.root.remove();
    }
    let next = this.parent.firstElementChild;
    for (const { root } of views.values()) {
      if (root === next) next = next.nextElementSibling;
      else this.parent.insertBefore(root, next);
    }
    this.#views = views;
  }
}
