// Unsaved texts, each with the version of the file that it began from.

import { store } from "./page.js";

/** Each tab keeps its own, which survive a reload. A shared copy survives closing the tab. */
export class Drafts {
  #drafts = new Map();
  /** The names of those that the browser had no room for. */
  atRisk = new Set();

  constructor(folder) {
    [this.shared, this.own] = [localStorage, sessionStorage].map((storage) => store(`${folder}\ndraft\n`, storage));
    for (const copy of [this.shared, this.own]) {
      for (const name of copy.keys()) this.#drafts.set(name, copy.get(name));
    }
    addEventListener("beforeunload", (event) => {
      // Another tab may have replaced the shared copy.
      const isLast = this.names.some((name) => this.shared.get(name)?.text !== this.get(name).text);
      if (isLast || this.atRisk.size) event.preventDefault();
    });
  }

  get names() {
    return [...this.#drafts.keys()];
  }

  has(name) {
    return this.#drafts.has(name);
  }

  get(name) {
    return this.#drafts.get(name);
  }

  set(name, draft) {
    this.#drafts.set(name, draft);
    const isKept = [this.own.set(name, draft), this.shared.set(name, draft)].every(Boolean);
    isKept ? this.atRisk.delete(name) : this.atRisk.add(name);
  }

  drop(name) {
    if (this.atRisk.delete(name) || this.shared.get(name)?.text === this.get(name)?.text) this.shared.drop(name);
    this.own.drop(name);
    this.#drafts.delete(name);
  }
}
