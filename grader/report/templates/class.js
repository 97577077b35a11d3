// The rows are all in the page, so it reads without scripts. With them, it shows 100 at a time.
const body = document.querySelector("#students tbody");
const search = document.querySelector("#search");
const more = document.querySelector("#more");
const collator = new Intl.Collator(undefined, { numeric: true });
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((row) => ({ row, text: plain(row.textContent) }));
let limit = 100;

function show() {
  const words = plain(search.value).split(/\s+/);
  const found = rows.filter(({ text }) => words.every((word) => text.includes(word)));
  body.replaceChildren(...found.slice(0, limit).map(({ row }) => row));
  more.hidden = found.length <= limit;
  document.querySelector("#shown").textContent =
    `${Math.min(limit, found.length)} of ${rows.length} shown`;
}

const headings = [...document.querySelectorAll("#students th")];
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  rows.sort((first, second) => {
    const [a, b] = [first.row.cells[column], second.row.cells[column]];
    const byValue = "value" in a.dataset;
    return sign * (byValue ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent));
  });
  show();
}));
search.addEventListener("input", show);
more.addEventListener("click", () => { limit = rows.length; show(); });
show();
