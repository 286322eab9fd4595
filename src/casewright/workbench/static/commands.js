// The buttons that run a command on the ticked files.

import { Outcome } from "./outcome.js";
import { $, confirmed, reveal } from "./page.js";

const MOST_UPLOADED = 20e6;

export function setUpCommands(files) {
  const outcome = new Outcome($("results"), files);
  const source = () => files.ticked.length && files.source(files.ticked[0]);

  function options() {
    const chosen = { criterion: $("criterion").value };
    for (const field of $("options").elements) {
      if (field.parentElement.hidden || !field.value) continue;
      chosen[field.name] = field.type === "checkbox" ? field.checked : field.valueAsNumber;
    }
    return chosen;
  }

  function run(task, ...more) {
    if (!$("options").reportValidity()) return;
    reveal("results");
    const name = `${files.title}-${task === "generate" ? "tests" : task}`;
    outcome.run({ task, files: [...files.sources, ...more], options: options() }, name, source());
  }

  async function score() {
    const { file, upload } = $("choose").querySelector("form").elements;
    const isSuite = (each) => ["table", "workbook", "suite"].includes(files.kind(each)) && !files.ticked.includes(each);
    file.replaceChildren(...files.names.filter(isSuite).map((each) => new Option(each)));
    upload.value = "";
    if (!(await confirmed($("choose")))) return;
    const [chosen] = upload.files;
    if (chosen?.size > MOST_UPLOADED) return outcome.clear(`Error: ${chosen.name} is larger than 20 MB.`);
    if (chosen) return run("assess", { name: `uploaded/${chosen.name}`, upload: await base64(chosen) });
    if (file.value) run("assess", files.sent(file.value));
  }

  for (const task of ["generate", "check", "explain"]) $(task).onclick = () => run(task);
  $("assess").onclick = score;
  $("options").onsubmit = (event) => event.preventDefault();
  files.addEventListener("change", () => outcome.outdate());
  files.addEventListener("switch", () => {
    const { logic, machines } = files.overview.criteria;
    const [criteria, old] = [source() === "diagrams" ? [...logic, ...machines] : logic, $("criterion").value];
    $("criterion").replaceChildren(...criteria.map((each) => new Option(each, each, false, each === old)));
    const kind = files.ticked.length && files.kind(files.ticked[0]);
    for (const each of $("options").querySelectorAll("[data-for]")) each.hidden = !each.dataset.for.split(" ").includes(kind);
    const canRun = source() && source() !== "suite";
    for (const id of ["generate", "check", "explain", "assess"]) $(id).disabled = !canRun;
    outcome.clear(canRun ? "Choose Generate or Check." : "Tick the files to read.");
  });
}

function base64(file) {
  return new Promise((resolve, onerror) => {
    const reader = Object.assign(new FileReader(), { onerror, onload: () => resolve(reader.result.split(",")[1] ?? "") });
    reader.readAsDataURL(file);
  });
}
