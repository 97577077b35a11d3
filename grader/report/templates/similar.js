// The similarity page: stepping through a pair's matches, and keeping one pair as evidence.
let current = null; // the open pair that was used last

function step(pair, by) {
  const matches = [...pair.querySelectorAll(".start")].filter((row) => row.offsetParent);
  const old = pair.querySelector(".here");
  const index = (Math.max(matches.indexOf(old), 0) + by + matches.length) % matches.length;
  old?.classList.remove("here");
  matches[index]?.classList.add("here");
  pair.querySelector("output").textContent = `Match ${index + 1 || 0} of ${matches.length}`;
  if (by) matches[index]?.scrollIntoView({ block: "center" });
}

// A copy of the pair as it is shown, with nothing about any other student.
function evidence(pair) {
  const copy = document.querySelector("#evidence-frame").content.cloneNode(true).firstElementChild;
  copy.querySelector("h2").append(...pair.querySelector("summary").cloneNode(true).childNodes);
  copy.append(pair.querySelector(".view:not([hidden])").cloneNode(true));
  copy.querySelector(".here")?.classList.remove("here");
  copy.querySelector(".exercise").textContent = pair.dataset.exercise;
  return copy;
}

function save(pair) {
  const page = document.documentElement.cloneNode(false);
  page.append(document.head.cloneNode(true), document.createElement("body"));
  page.lastChild.append(evidence(pair));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["<!doctype html>", page.outerHTML], { type: "text/html" }));
  link.download = `similar-${pair.dataset.name}.html`;
  link.click();
}

const actions = {
  previous: (pair) => step(pair, -1),
  next: (pair) => step(pair, 1),
  whole(pair) {
    for (const view of pair.querySelectorAll(".view")) view.hidden = !view.hidden;
    const button = pair.querySelector("[data-action=whole]");
    button.ariaPressed = button.ariaPressed !== "true";
    step(pair, 0);
  },
  print: () => print(),
  save,
};

for (const pair of document.querySelectorAll(".compared")) {
  pair.addEventListener("toggle", () => {
    if (pair.open) {
      current = pair;
      step(pair, 0);
    } else if (current === pair) {
      current = document.querySelector(".compared[open]");
    }
  });
  pair.addEventListener("click", (event) => {
    if (pair.open) current = pair;
    actions[event.target.dataset.action]?.(pair);
  });
}

addEventListener("keydown", (event) => {
  const action = { n: "next", p: "previous", w: "whole" }[event.key];
  if (action && current && !(event.ctrlKey || event.metaKey || event.altKey)) actions[action](current);
});
// The browser's own Print command also prints only the open pair.
addEventListener("beforeprint", () => current && document.body.prepend(evidence(current)));
addEventListener("afterprint", () => document.querySelector(".evidence")?.remove());
