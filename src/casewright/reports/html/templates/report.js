// What a report does on screen. The workbench shows reports too, and so calls `enliven` itself.

const shapesIn = (picture) => picture.querySelectorAll(".node, .cluster, .edge");

function light(picture, marks) {
  for (const shape of shapesIn(picture)) {
    shape.classList.toggle("lit", marks.some((mark) => shape.classList.contains(mark)));
  }
}

function enliven(root) {
  for (const picture of root.querySelectorAll("[data-statuses]")) {
    const statuses = JSON.parse(picture.dataset.statuses);
    for (const shape of shapesIn(picture)) {
      const status = [...shape.classList].map((mark) => statuses[mark]).find(Boolean);
      if (status) shape.classList.add((shape.dataset.status = status));
    }
  }
  for (const trace of root.querySelectorAll(".trace:has([data-move])")) stepThrough(trace);
}

function stepThrough(trace) {
  const rows = [...trace.querySelectorAll("[data-lit]")];
  const list = trace.querySelector(".steps");
  const pictures = trace.querySelector(".pictures");
  let current = pictures.children.length ? 0 : -1;
  const show = (move) => {
    rows[current]?.removeAttribute("aria-current");
    current = Math.min(Math.max(current + move, 0), rows.length - 1);
    rows[current].setAttribute("aria-current", "step");
    list.scrollTo(0, rows[current].offsetTop - list.clientHeight / 2);
    trace.querySelector("output").textContent = `${current}: ${rows[current].cells[1].textContent}`;
    if (!pictures.children.length) {
      // A test sequence borrows the pictures of its suite, so that they are beside its steps.
      pictures.append(...[...trace.closest("article").querySelectorAll("[data-statuses]")].map((picture) => picture.cloneNode(true)));
    }
    const lit = Object.assign({}, ...rows.slice(0, current + 1).map((row) => JSON.parse(row.dataset.lit)));
    for (const picture of pictures.children) light(picture, lit[picture.dataset.machine] ?? []);
  };
  for (const button of trace.querySelectorAll("[data-move]")) {
    button.onclick = () => {
      show(Number(button.dataset.move));
      trace.scrollIntoView({ block: "nearest" });
    };
  }
  if (!current) show(0);
}

// Pointing at an obligation lights up the cases that meet it.
for (const type of ["mouseover", "mouseout", "focusin", "focusout"]) {
  document.addEventListener(type, (event) => {
    const source = event.target.closest?.("[data-cases]");
    if (!source) return;
    const ids = JSON.parse(source.dataset.cases);
    for (const row of source.closest("article").querySelectorAll("[data-case]")) {
      row.classList.toggle("lit", !type.endsWith("out") && ids.includes(row.dataset.case));
    }
  });
}

// Choosing a path lights up its lines, and choosing it again puts them out.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#f']");
  if (link) document.querySelector(link.hash).open = true;
  const path = target.closest("[data-lines]");
  if (!path) return;
  const again = path.classList.contains("lit");
  for (const element of document.querySelectorAll(".listing .lit")) element.classList.remove("lit");
  if (again) return;
  path.classList.add("lit");
  const lines = [...path.closest(".listing").querySelectorAll("pre")];
  for (const [first, last] of path.dataset.lines.split(" ").map((range) => range.split("-"))) {
    for (const line of lines.slice(first - 1, last)) line.classList.add("lit");
  }
});

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not(.bulk)")) details.open = true;
});
