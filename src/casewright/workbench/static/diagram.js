// Draws the diagrams, and runs the machines on events that are fired by hand.
/* global light (from report.js) */

import { $, debounced, keepingFocus, make, reveal, table } from "./page.js";
import { RemoteWorker } from "./server.js";

export function setUpDiagram(files) {
  const worker = new RemoteWorker("diagram");
  const tab = document.querySelector("[aria-controls=diagram]");
  let events = [];

  async function play(wanted) {
    events = wanted;
    if ($("diagram").hidden) return;
    const stage = await worker.run({ task: "play", files: files.sources, events }).catch((error) => {
      $("now").textContent = `Error: ${error.message}`;
    });
    if (stage) show(stage);
  }

  function show({ machines, sequences, undrawn, lit, inputs, steps, times, errors, events: offered }) {
    events = events.slice(0, Math.max(0, steps.length - 1)); // Without any that was refused.
    const fire = (event) => make("button", { onclick: () => play([...events, event]) }, event);
    keepingFocus($("controls"), () => {
      $("events").replaceChildren(...(offered.length ? ["Fire", ...offered.map(fire)] : []));
      $("inputs").replaceChildren(...inputs.map(field), times.length ? waitField() : "");
      $("undo").disabled = $("restart").disabled = !events.length;
    });
    $("now").textContent = errors.length ? `Error: ${errors[0]}` : (steps.at(-1)?.[1] ?? "");
    const picture = (markup) => make("span", { innerHTML: markup }); // The server has escaped its texts.
    const drawn = Object.entries(machines).map(([name, markup]) => {
      const element = picture(markup);
      element.dataset.machine = name;
      light(element, lit[name] ?? []);
      return element;
    });
    const notice = undrawn ? make("p", { className: "empty" }, "These machines are too large to draw.") : "";
    $("pictures").replaceChildren(notice, ...drawn, ...sequences.map(picture));
    const rows = steps.map((step, index) => [String(index), ...times.slice(index, index + 1), ...step]);
    const headings = ["Step", ...(times.length ? ["Time"] : []), "Event", "States", "Effects"];
    $("played").replaceChildren(Object.keys(lit).length ? table(headings, rows) : "");
  }

  function field({ name, value, type, choices }) {
    const options = (choices ?? []).map((choice) => new Option(choice));
    const control = make(choices ? "select" : "input", { title: type }, ...options);
    Object.assign(control, { value, onchange: () => play([...events, `${name}=${control.value}`]) });
    return make("label", {}, `${name} `, control);
  }

  function waitField() {
    const control = make("input", { placeholder: "500ms", onchange: () => play([...events, `wait ${control.value}`]) });
    return make("label", {}, "Wait ", control);
  }

  $("undo").onclick = () => play(events.slice(0, -1));
  $("restart").onclick = () => play([]);
  $("diagram").addEventListener("reveal", () => play(events));
  files.addEventListener("change", debounced(400, () => play(events)));
  files.addEventListener("switch", () => {
    events = [];
    tab.hidden = files.source()?.form !== "sequence";
    for (const id of ["events", "inputs", "pictures", "played"]) $(id).replaceChildren();
    $("now").textContent = "Drawing…";
    reveal(tab.hidden ? "results" : "diagram");
  });
}
