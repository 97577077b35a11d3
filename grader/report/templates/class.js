// The list on the class page. Every row is in the page, so it can be read without scripts.
// With them, it shows a hundred rows at first, which keeps a large class quick.
const FIRST_ROWS = 100;
const tableBody = document.querySelector("#students tbody");
const headings = [...document.querySelectorAll("#students th")];
const search = document.querySelector("#search");
const filter = document.querySelector("#filter");
const order = document.querySelector("#order");
const more = document.querySelector("#more");
const view = viewInAddress();
let limit = history.state?.limit ?? FIRST_ROWS;

[...tableBody.rows].forEach((row, position) => { roster.students[position].row = row; });

function showControls() {
  search.value = view.q;
  if (![...filter.options].some((option) => option.value === view.show)) {
    const { label, members } = roster.filters[view.show];
    filter.add(new Option(`${label} (${members.length})`, view.show));
  }
  filter.value = view.show;
  if (order) order.checked = view.sort === "structure";
}

function showList() {
  const found = studentsIn(view);
  const shown = found.slice(0, limit);
  const query = queryFor(view);
  for (const student of shown) student.row.querySelector("a").search = query;
  tableBody.replaceChildren(...shown.map((student) => student.row));
  showStructureGroups(found, shown);
  more.hidden = shown.length === found.length;
  document.querySelector("#shown").textContent =
    `${found.length} of ${roster.students.length}${more.hidden ? "" : `, the first ${limit} shown`}`;
  for (const heading of headings) {
    const directions = { [heading.dataset.sort]: "ascending", [`-${heading.dataset.sort}`]: "descending" };
    heading.ariaSort = directions[view.sort] ?? null;
  }
}

// In the order of structure, join the rows of each group, and put its size above the first.
function showStructureGroups(found, shown) {
  const sizes = new Map();
  for (const { group } of found) sizes.set(group, (sizes.get(group) ?? 0) + 1);
  shown.forEach(({ row, group }, position) => {
    const isAlike = view.sort === "structure" && group !== undefined && sizes.get(group) > 1;
    row.classList.toggle("alike", isAlike);
    row.classList.toggle("first-alike", isAlike && shown[position - 1]?.group !== group);
    row.cells[0].dataset.alike = sizes.get(group);
  });
}

function changeView(changes) {
  Object.assign(view, changes);
  limit = FIRST_ROWS;
  showControls();
  showList();
  history.replaceState(null, "", location.pathname + queryFor(view));
}

// A student's page links back here with #at=THEIR-PAGE.
function returnToStudent(page) {
  const found = studentsIn(view);
  const position = found.findIndex((student) => student.page === page);
  history.replaceState(null, "", location.pathname + location.search);
  document.getElementById(view.show)?.toggleAttribute("open", true);
  if (position < 0) return;
  limit = Math.max(limit, position + 1);
  showList();
  found[position].row.querySelector("a").focus();
  found[position].row.scrollIntoView({ block: "center" });
}

// The history entry keeps the reader's place, for the Back button and for a reload after a change.
const controlsIn = (section) => [...section.querySelectorAll("a, button, summary")];

function rememberPlace(control) {
  const section = control.closest("[id]:has(a, button, summary)") ?? document.body;
  const open = [...document.querySelectorAll("details[open]")].map((details) => details.id);
  const focus = { section: section.id, index: controlsIn(section).indexOf(control) };
  history.replaceState({ limit, open, focus, top: scrollY }, "");
}

function restorePlace({ open, focus, top }) {
  for (const id of open) document.getElementById(id)?.toggleAttribute("open", true);
  const section = document.getElementById(focus.section) ?? document.body;
  controlsIn(section)[focus.index]?.focus({ preventScroll: true });
  scrollTo(0, top);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a:not(.filter, [href^='#'])");
  if (link) rememberPlace(link);
});

search.addEventListener("input", () => changeView({ q: search.value }));
filter.addEventListener("change", () => changeView({ show: filter.value }));
order?.addEventListener("change", () => changeView({ sort: order.checked ? "structure" : "" }));
for (const heading of headings) {
  const key = heading.dataset.sort;
  heading.addEventListener("click", () => changeView({ sort: view.sort === key ? `-${key}` : key }));
}
more.addEventListener("click", () => {
  const firstNew = limit;
  limit = roster.students.length;
  showList();
  tableBody.rows[firstNew].querySelector("a").focus();
});
for (const link of document.querySelectorAll("a.filter")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    changeView({ q: "", show: new URLSearchParams(link.search).get("show") });
    (tableBody.querySelector("a") ?? search).focus();
    document.querySelector("#students").scrollIntoView();
  });
}

// Enter in the search field opens the only hit, or goes to the first of several.
// The arrow keys go from row to row.
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter" || event.key === "ArrowDown") {
    event.preventDefault();
    const first = tableBody.querySelector("a");
    first?.focus();
    if (event.key === "Enter" && tableBody.rows.length === 1) first.click();
  }
});
tableBody.addEventListener("keydown", (event) => {
  const row = event.target.closest("tr");
  const neighbour = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (neighbour) neighbour.querySelector("a").focus();
  else if (event.key === "ArrowUp") search.focus();
  else if (event.key === "ArrowDown" && !more.hidden) more.click();
  else return;
  event.preventDefault();
});
onKey("/", () => search.focus());

document.querySelector(".controls").hidden = false;
showControls();
showList();
const cameFrom = new URLSearchParams(location.hash.slice(1)).get("at");
if (history.state?.focus) restorePlace(history.state);
else if (cameFrom) returnToStudent(cameFrom);
