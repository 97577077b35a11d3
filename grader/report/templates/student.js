// Reading a TA's page for one student: the way through the class, the line cursor and the colours.
// student_marking.js adds the changes, when the page is served.
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const thisPage = one("nav").dataset.student;

// The links at the top keep the view of the class list, and the rubric item that is being marked.
function linkToNeighbours(item = "") {
  const view = viewInAddress();
  const found = studentsIn(view);
  const position = found.findIndex((student) => student.page === thisPage);
  one("#list").search = queryFor(view);
  one("#list").hash = new URLSearchParams({ at: thisPage }).toString();
  if (position < 0) return;
  for (const [id, student] of [["#previous", found[position - 1]], ["#next", found[position + 1]]]) {
    if (!student) continue;
    const href = encodeURIComponent(student.page) + queryFor({ ...view, item });
    Object.assign(one(id), { href, title: student.name, hidden: false });
  }
  const words = [`${position + 1} of ${found.length}`];
  if (view.show) words.push(roster.filters[view.show].label);
  if (view.q) words.push(`search: ${view.q}`);
  one("#position").textContent = words.join(" · ");
}
linkToNeighbours();

// What each key does, outside a field. A control with `data-key` is clicked by that key.
const keys = {
  j: () => moveCursor(1),
  k: () => moveCursor(-1),
  J: () => moveCursor(10),
  K: () => moveCursor(-10),
  ":": askForLine,
  l: nextFailingLine,
  "?": () => one("#help").showModal(),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
  const isModified = event.metaKey || event.ctrlKey || event.altKey;
  if (isTyping || isModified || event.defaultPrevented || one("#help").open) return;
  const control = all("[data-key]:not([hidden])").find((each) => each.dataset.key === event.key);
  if (!keys[event.key] && !control) return;
  event.preventDefault();
  if (keys[event.key]) keys[event.key]();
  else control.click();
});
one("#show-help").addEventListener("click", keys["?"]);

// The cursor is on a line of code, or on a notebook's whole cell. It is null at first.
const places = all("#code :is([data-n], .cell)");
let cursor = null;

function setCursor(place, block = "nearest") {
  cursor?.classList.remove("cursor");
  cursor = place ?? null;
  if (!cursor) return;
  cursor.classList.add("cursor");
  cursor.tabIndex = -1;
  cursor.focus({ preventScroll: true });
  const isTall = cursor.offsetHeight > innerHeight / 2;
  if (block) cursor.scrollIntoView({ block: isTall ? "start" : block });
}

// A blank line is passed over, unless it has a note.
const isStop = (place) => place.textContent.trim() || place.matches(".cell, :has(+ .note)");

// Whether a line has more than comments and strings, which `highlight` has wrapped.
const hasCode = (place) =>
  [...place.childNodes].some((node) => node.textContent.trim() && !node.matches?.(".comment, .literal"));

// The first move goes to the top of the window, but below a leading docstring or comment block.
function firstPlace() {
  const code = places.slice(Math.max(0, places.findIndex(hasCode))).filter(isStop);
  return code.find((place) => place.getBoundingClientRect().top > 60) ?? code[0];
}

function moveCursor(step) {
  if (!cursor) return setCursor(firstPlace());
  const stops = places.filter((place) => place === cursor || isStop(place));
  setCursor(stops[Math.max(0, Math.min(stops.indexOf(cursor) + step, stops.length - 1))]);
}

// A message quotes code as "line 3: CODE", "line 3 of a.py: CODE" or "cell 2, line 3: CODE", in the
// students' language. Comparing the code tells the files apart, and rules out lines of output.
const QUOTED_LINE = /^ *(?:\p{L}+ \d+, )?\p{L}+ (\d+)[^:\n]*: (.+)$/gmu;

function nextFailingLine() {
  const quotes = all("#cases .message").flatMap((message) => [...message.textContent.matchAll(QUOTED_LINE)]);
  const isQuoted = (place) => quotes.some(
    ([, number, code]) => number === place.dataset.n && code.startsWith(place.textContent.trim().slice(0, 40)),
  );
  const failing = places.filter((place) => place.matches("mark, .failed") || (isStop(place) && isQuoted(place)));
  setCursor(failing.find((place) => places.indexOf(place) > places.indexOf(cursor)) ?? failing[0] ?? cursor, "center");
}

const goTo = one("#go-to");

function askForLine() {
  Object.assign(goTo, { hidden: false, value: "" });
  goTo.focus();
}

// "24" is a line of the cursor's file, or of the first. In a notebook "3" is a cell, and "3.2" a line.
function placeNumbered(typed) {
  const [first, second] = (typed.match(/\d+/g) ?? []).map(Number);
  const file = (cursor ?? places[0])?.closest("[data-file]");
  if (!file) return null;
  if (!one(".cell", file)) return one(`[data-n="${first}"]`, file);
  return one(`[data-cell="${first}"]${second ? ` [data-n="${second}"]` : ""}`, file);
}

goTo.addEventListener("keydown", (event) => {
  goTo.setCustomValidity("");
  if (event.key === "Escape") goTo.blur();
  if (event.key !== "Enter") return;
  const place = placeNumbered(goTo.value);
  if (place) return setCursor(place, "center");
  goTo.setCustomValidity("This file has no such line.");
  goTo.reportValidity();
});
goTo.addEventListener("blur", () => (goTo.hidden = true));

one("#code").addEventListener("click", (event) => {
  const place = event.target.closest("[data-n], .cell");
  const isSelecting = !getSelection().isCollapsed;
  if (place && !isSelecting && !event.target.closest("form, .note")) setCursor(place, null);
});
addEventListener("hashchange", () => {
  if (places.includes(one(":target"))) setCursor(one(":target"), "center");
});

// Files are coloured here because Pygments, which colours notebooks, would add 8 ms for each
// student to every grading. A group's name is the class that it gets.
const PYTHON_TOKEN = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<literal>(?:\b[rbfu]{1,2}|\b[RBFU]{1,2})?(?:("""|''')(?:\\[^]|[^\\])*?(?:\3|$)|(["'])(?:\\[^]|[^\\\n])*?(?:\4|(?=\n)|$))|\b\d[\w.]*)/,
    /(?<name>(?<=\b(?:def|class) )[\p{L}\w]+)/u,
    /(?<keyword>(?:False|None|True|and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)(?![\p{L}\w]))/u,
    /[\p{L}\w]+|[^\p{L}\w"'#]+|[^]/u,
  ].map((part) => part.source).join("|"),
  "gu",
);

function highlight(lines) {
  const tokens = [...lines.map((line) => line.textContent).join("\n").matchAll(PYTHON_TOKEN)];
  for (const line of lines) line.replaceChildren();
  let number = 0;
  for (const token of tokens) {
    const className = Object.keys(token.groups).find((name) => token.groups[name]);
    token[0].split("\n").forEach((textContent, position) => {
      if (position) number += 1;
      lines[number].append(className ? Object.assign(document.createElement("i"), { className, textContent }) : textContent);
    });
  }
  for (const line of lines) line.normalize();
}
for (const file of all("#code section > pre.source")) highlight(all("[data-n]", file));
