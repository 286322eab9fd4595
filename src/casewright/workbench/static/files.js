// The files of the folder: opening, editing and saving them, and which are read together.

import { Editor, listed } from "./editor.js";
import { $, ask, debounced, make, store, table } from "./page.js";
import * as server from "./server.js";

const SOURCES = { table: "requirements", workbook: "requirements", sofl: "sofl" };
const stem = (name) => name.replace(/\.[^./]*$/, "");

/** It sends "change" when the text of the sources changes, and "switch" when they are other ones. */
export class Files extends EventTarget {
  name = null;
  ticked = [];
  #drafts = new Map();
  #saved = null;
  #version = null;
  #opening = 0;
  #checker = new server.Lane("problems");
  #viewer = new server.Lane("viewer");

  constructor(overview) {
    super();
    this.overview = overview;
    this.memory = store(`${overview.folder}\nview\n`);
    this.stored = store(`${overview.folder}\ndraft\n`);
    for (const name of this.stored.keys()) this.#drafts.set(name, this.stored.get(name));
    this.diagnose = debounced(300, () => this.#diagnose());
    this.editor = new Editor($("editor"), "Source", () => this.#edited());
    $("save").onclick = () => this.save();
    $("save-as").onclick = () => this.#saveAs();
    $("revert").onclick = () => this.#revert();
    $("new").onclick = () => this.#create();
    for (const [title, texts] of Object.entries(overview.examples)) {
      $("examples").append(make("li", {}, make("button", { className: "link", onclick: () => this.#start(texts) }, title)));
    }
    addEventListener("focus", () => this.refresh());
    addEventListener("beforeunload", (event) => this.isAtRisk && event.preventDefault());
  }

  async resume() {
    this.ticked = (this.memory.get("ticked") ?? []).filter((each) => this.names.includes(each));
    this.#render();
    if (this.names.includes(this.memory.get("name"))) await this.open(this.memory.get("name"));
    this.dispatchEvent(new Event("switch"));
  }

  get names() {
    return [...new Set([...this.overview.files, ...this.#drafts.keys()])];
  }

  kind(name) {
    return this.overview.kinds[name.slice(stem(name).length).toLowerCase()];
  }

  source(name) {
    return this.kind(name) === "suite" ? "suite" : (SOURCES[this.kind(name)] ?? "diagrams");
  }

  /** A file for a job, with its text if that is not saved. */
  sent(name) {
    return { name, text: this.#drafts.get(name)?.text };
  }

  get sources() {
    return this.ticked.map((each) => this.sent(each));
  }

  get title() {
    return stem(this.ticked[0]).split("/").pop();
  }

  async open(name, place = null) {
    if (name !== this.name) await this.#attempt(() => this.#load(name));
    if (!place || name !== this.name) return;
    if (this.kind(name) !== "workbook") return this.editor.goTo(place);
    const rows = [...$("viewer").querySelectorAll("tbody tr")];
    const row = rows.find((each) => each.closest("table").caption.textContent === place.sheet && each.cells[0].textContent == place.line);
    for (const each of rows) each.ariaCurrent = each === row ? "location" : null;
    row?.scrollIntoView({ block: "center", inline: "start" });
    $("viewer").focus();
  }

  async #load(name) {
    const own = ++this.#opening;
    const file = this.overview.files.includes(name) ? await server.read(name) : { version: null, remarks: [] };
    const view = file.text === null && (await this.#viewer.run({ task: "view", files: [{ name }] }));
    if (own !== this.#opening) return;
    const draft = this.#drafts.get(name);
    this.name = name;
    this.#saved = file.text?.replace(/\r\n?/g, "\n") ?? null;
    this.#version = draft ? draft.version : file.version;
    this.isEditable = !view;
    this.editor.load(draft?.text ?? file.text ?? view.text ?? "", this.kind(name), !this.isEditable);
    $("viewer").replaceChildren(...(view.sheets ?? []).flatMap(sheet));
    $("viewer").hidden = !view.sheets;
    const isOld = draft && file.version && draft.version !== file.version;
    this.#notify(isOld ? "The file has changed on disk since you began to edit it." : file.remarks.join(" "));
    if (!this.ticked.includes(name)) this.#tick(this.#companions(name));
    this.#render();
    this.diagnose();
  }

  /** What was read with it before; or else the files whose names say that they belong to it. */
  #companions(name) {
    const known = this.memory.get(`with ${name}`)?.filter((each) => this.names.includes(each));
    const isAside = (each) => this.kind(each) === "properties" || /variables$/i.test(stem(each));
    const base = (each) => stem(each).replace(/s?[-_ ]?variables$|s$/i, "");
    const kin = this.names.filter((each) => base(each) === base(name) && this.source(each) === this.source(name));
    const others = kin.filter((each) => isAside(each) !== isAside(name));
    return known ?? (isAside(name) ? [...others.slice(0, 1), name] : [name, ...others]);
  }

  #tick(names) {
    this.ticked = names;
    if (names.includes(this.name)) this.memory.set(`with ${this.name}`, names);
    this.#render();
    this.diagnose();
    this.dispatchEvent(new Event("switch"));
  }

  #draft(name, draft) {
    draft ? this.#drafts.set(name, draft) : this.#drafts.delete(name);
    this.stored.drop(name);
    this.isAtRisk = draft && !this.stored.set(name, draft);
    if (this.isAtRisk) this.#notify("The browser has no room to keep this text. Save it before you reload.");
  }

  #edited() {
    const [text, wasDraft] = [this.editor.text, this.#drafts.has(this.name)];
    this.#draft(this.name, text === this.#saved ? null : { text, version: this.#version });
    if (wasDraft !== this.#drafts.has(this.name)) this.#render();
    this.diagnose();
    this.dispatchEvent(new Event("change"));
  }

  async #diagnose() {
    const sources = this.ticked.includes(this.name) ? this.sources : this.name ? [this.sent(this.name)] : [];
    const [name, text] = [this.name, this.editor.text];
    const isSource = sources.length && this.kind(name) !== "suite";
    const job = isSource ? this.#checker.run({ task: "diagnose", files: sources }) : Promise.resolve([]);
    const problems = await job.catch(({ message }) => [{ severity: "error", message }]);
    if (!problems || name !== this.name || text !== this.editor.text) return;
    this.editor.mark(this.isEditable ? problems.filter((each) => each.file === name && each.line) : []);
    $("problems").replaceChildren(...problems.map((each) => listed(each, () => this.open(each.file, each))));
  }

  async save(name = this.name) {
    if (!this.isEditable) return;
    const [origin, text] = [this.name, this.editor.text];
    try {
      const { version } = await server.save({ name, text, version: name === origin ? this.#version : null });
      const later = this.#drafts.get(origin)?.text ?? text; // Typed while it was being saved.
      this.#draft(origin, null);
      this.#draft(name, later === text ? null : { text: later, version });
      if (this.name === name) [this.#saved, this.#version] = [text, version];
      this.#notify("");
      await this.refresh();
      if (name === origin) return;
      this.ticked = this.ticked.map((each) => (each === origin ? name : each));
      await this.open(name);
    } catch (error) {
      const advice = error.status === 409 && name === origin ? " Save as another name, or Revert to what is on disk." : "";
      this.#notify(`Not saved. ${error.message}.${advice}`);
    }
  }

  async #saveAs() {
    const name = await ask("Save as", this.name);
    if (name) await this.save(name);
  }

  async #revert() {
    if (!(await ask(`Discard your changes to ${this.name}?`))) return;
    const name = this.name;
    this.#draft(name, null);
    this.overview = await server.overview();
    if (!this.names.includes(name)) return location.reload();
    await this.#attempt(() => this.#load(name));
    this.dispatchEvent(new Event("change"));
  }

  async #create() {
    const name = await ask("Name of the new file", "model.puml", "It can end in .csv, .sofl, .puml, .mmd or .ctl.");
    if (!name) return;
    await this.#attempt(async () => {
      await server.save({ name, text: "", version: null });
      await this.refresh();
      await this.open(name, { line: 1 });
    });
  }

  /** An example is a draft until it is saved. It never takes the name of a file. */
  async #start(texts) {
    const named = (name, number) => (number ? `example-${number}/${name}` : name);
    let number = 0;
    while (Object.keys(texts).some((each) => this.overview.files.includes(named(each, number)))) number++;
    const names = Object.keys(texts).map((each) => named(each, number));
    Object.values(texts).forEach((text, at) => this.#drafts.has(names[at]) || this.#draft(names[at], { text, version: null }));
    this.#tick(names);
    await this.open(names[0]);
  }

  /** Takes in what has changed on disk, unless the open file is being edited. */
  async refresh() {
    await this.#attempt(async () => {
      this.overview = await server.overview();
      this.#render();
      const name = this.name;
      if (!this.overview.files.includes(name) || (await server.read(name)).version === this.#version) return;
      if (name !== this.name || this.#drafts.has(name)) return;
      await this.#load(name);
      this.dispatchEvent(new Event("change"));
    });
  }

  async #attempt(action) {
    await action().catch((error) => this.#notify(error.message));
  }

  #notify(message) {
    $("notice").textContent = message;
  }

  #render() {
    const focused = [...$("files").querySelectorAll("input, button")].indexOf(document.activeElement);
    $("files").replaceChildren(...this.names.map((each) => this.#item(each)));
    $("files").querySelectorAll("input, button")[focused]?.focus();
    const isDraft = this.#drafts.has(this.name);
    if (this.name) $("name").textContent = this.name + (isDraft ? " (unsaved)" : this.isEditable ? "" : " (read-only)");
    $("editor").hidden = !this.name || !$("viewer").hidden;
    $("save").disabled = $("revert").disabled = !isDraft;
    $("save-as").disabled = !this.isEditable;
    if (this.name) this.memory.set("name", this.name);
    this.memory.set("ticked", this.ticked);
  }

  #item(name) {
    const checked = this.ticked.includes(name);
    const alike = this.ticked.filter((each) => each !== name && this.source(each) === this.source(name));
    const onchange = () => this.#tick(checked ? alike : [...alike, name]);
    const box = make("input", { type: "checkbox", checked, onchange, ariaLabel: `Read ${name}` });
    const open = { className: "plain", onclick: () => this.open(name), ariaCurrent: name === this.name ? "true" : null };
    const unsaved = this.#drafts.has(name) ? make("span", { title: "unsaved", role: "img", ariaLabel: "unsaved" }, "●") : "";
    return make("li", {}, box, make("button", open, name), unsaved);
  }
}

function sheet({ name, rows, more }) {
  const width = Math.max(1, ...rows.map((each) => each.length));
  const letters = (at) => (at ? letters(Math.floor((at - 1) / 26)) + String.fromCharCode(65 + ((at - 1) % 26)) : "");
  const grid = table(Array.from({ length: width }, (_, at) => letters(at)), rows);
  grid.createCaption().append(name);
  return [grid, more ? make("p", { className: "why" }, `${more} more rows are read, but not shown.`) : ""];
}
