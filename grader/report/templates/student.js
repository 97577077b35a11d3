// The links at the top of a TA's page for one student. They keep the view of the class list.
const view = viewInAddress();
const thisPage = document.querySelector("nav").dataset.student;
const found = studentsIn(view);
const position = found.findIndex((student) => student.page === thisPage);

const list = document.querySelector("#list");
list.search = queryFor(view);
list.hash = new URLSearchParams({ at: thisPage }).toString();
onKey("c", () => list.click());

function linkTo(student, link, key) {
  if (!student) return;
  link.href = encodeURIComponent(student.page) + queryFor(view);
  link.title = student.name;
  link.hidden = false;
  onKey(key, () => link.click());
}

if (position >= 0) {
  linkTo(found[position - 1], document.querySelector("#previous"), "p");
  linkTo(found[position + 1], document.querySelector("#next"), "n");
  const words = [`${position + 1} of ${found.length}`];
  if (view.show) words.push(roster.filters[view.show].label);
  if (view.q) words.push(`search: ${view.q}`);
  document.querySelector("#position").textContent = words.join(" · ");
}
