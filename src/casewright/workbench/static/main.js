// Puts the views together.

import { setUpCommands } from "./commands.js";
import { setUpDiagram } from "./diagram.js";
import { Files } from "./files.js";
import { Outcome } from "./outcome.js";
import { $, reveal } from "./page.js";
import { setUpPlayground } from "./playground.js";
import * as server from "./server.js";

const overview = await server.overview();
Object.assign($("folder"), { title: overview.folder, textContent: overview.folder.split(/[\\/]/).pop() });

const files = new Files(overview);
setUpCommands(files);
setUpDiagram(files);
setUpPlayground(overview);

const coverage = new Outcome($("measured"));
const report = () => coverage.run({ task: "coverage" }, "coverage");
$("refresh").onclick = report;
$("coverage").addEventListener("reveal", report);

const views = ["sources", "playground", "coverage"];
for (const id of views) $(id).addEventListener("reveal", () => files.memory.set("view", id));
reveal(files.memory.get("view") ?? views[0]);
await files.resume();

addEventListener("keydown", (event) => {
  const button = { s: $("save"), Enter: $("generate") }[event.key];
  if (!button || !(event.ctrlKey || event.metaKey) || $("sources").hidden || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  button.click();
});
