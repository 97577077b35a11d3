// The list on the class page. Every row is in the page, so it can be read without scripts.
// With them, it shows a hundred rows at first, which keeps a large class quick.
const FIRST_ROWS = 100;
const tableBody = document.querySelector("#students tbody");
const headings = [...document.querySelectorAll("#students th")];
const search = document.querySelector("#search");
const filter = document.querySelector("#filter");
const more = document.querySelector("#more");
const view = viewInAddress();
let limit = FIRST_ROWS;

[...tableBody.rows].forEach((row, position) => { roster.students[position].row = row; });

function showControls() {
  search.value = view.q;
  if (![...filter.options].some((option) => option.value === view.show)) {
    const { label, members } = roster.filters[view.show];
    filter.add(new Option(`${label} (${members.length})`, view.show));
  }
  filter.value = view.show;
}

function showList() {
  const found = studentsIn(view);
  const shown = found.slice(0, limit);
  const query = queryFor(view);
  for (const student of shown) student.row.querySelector("a").search = query;
  tableBody.replaceChildren(...shown.map((student) => student.row));
  more.hidden = shown.length === found.length;
  document.querySelector("#shown").textContent =
    `${found.length} of ${roster.students.length}${more.hidden ? "" : `, the first ${limit} shown`}`;
  for (const heading of headings) {
    const directions = { [heading.dataset.sort]: "ascending", [`-${heading.dataset.sort}`]: "descending" };
    heading.ariaSort = directions[view.sort] ?? null;
  }
}

function changeView(changes) {
  Object.assign(view, changes);
  limit = FIRST_ROWS;
  showControls();
  showList();
  history.replaceState(null, "", location.pathname + queryFor(view));
}

// Coming back from a student's page, the address ends in #at=THEIR-PAGE.
function returnToStudent() {
  const page = new URLSearchParams(location.hash.slice(1)).get("at");
  const found = studentsIn(view);
  const position = found.findIndex((student) => student.page === page);
  if (position < 0) return;
  limit = Math.max(limit, position + 1);
  showList();
  found[position].row.querySelector("a").focus();
  found[position].row.scrollIntoView({ block: "center" });
}

search.addEventListener("input", () => changeView({ q: search.value }));
filter.addEventListener("change", () => changeView({ show: filter.value }));
for (const heading of headings) {
  const key = heading.dataset.sort;
  heading.addEventListener("click", () => changeView({ sort: view.sort === key ? `-${key}` : key }));
}
more.addEventListener("click", () => {
  const firstNew = limit;
  limit = Infinity;
  showList();
  tableBody.rows[firstNew].querySelector("a").focus();
});
for (const link of document.querySelectorAll("a.filter")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    changeView({ q: "", show: new URLSearchParams(link.search).get("show") });
    filter.focus();
    document.querySelector("#students").scrollIntoView();
  });
}

// Enter in the search field goes to the first row, and the arrow keys go from row to row.
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter" || event.key === "ArrowDown") {
    event.preventDefault();
    tableBody.querySelector("a")?.focus();
  }
});
tableBody.addEventListener("keydown", (event) => {
  const row = event.target.closest("tr");
  const neighbour = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (neighbour) {
    event.preventDefault();
    neighbour.querySelector("a").focus();
  }
});
onKey("/", () => search.focus());

document.querySelector(".controls").hidden = false;
showControls();
showList();
returnToStudent();
