// The class list, and the code that the class page and each student's page share.
// A "view" is a search, a filter and an order. It lives in the address, as in
// ?q=ada&show=late&sort=-score, so it survives links, reloading and the Back button.
const roster = {"filters": {"adjusted": {"inMenu": true, "label": "Commented on or adjusted", "members": [0, 1, 2, 3, 5, 6, 7]}, "alone": {"inMenu": true, "label": "Failed like nobody else", "members": [1, 6]}, "attributeerror-bb867eef": {"inMenu": false, "label": "stack: AttributeError: \u0027list\u0027 object has no attribute \u0027add\u0027", "members": [1]}, "eoferror-06484bb4": {"inMenu": false, "label": "greeting: EOFError: EOF when reading a line", "members": [1]}, "failing": {"inMenu": true, "label": "Failed a case", "members": [0, 1, 3, 6, 7]}, "forbidden-4d0414aa": {"inMenu": false, "label": "words: uses eval", "members": [1]}, "indexerror-9091e640": {"inMenu": false, "label": "evens: IndexError: list index out of range", "members": [1]}, "invalid-1030705c": {"inMenu": false, "label": "words: no function", "members": [6]}, "invalid-9110fcf7": {"inMenu": false, "label": "greeting: Python 2", "members": [6]}, "invalid-c9fd2250": {"inMenu": false, "label": "stack: no file to grade", "members": [6]}, "late": {"inMenu": true, "label": "Late", "members": [3, 4]}, "look": {"inMenu": false, "label": "Needs a look", "members": []}, "no-file": {"inMenu": false, "label": "No file to grade", "members": []}, "passed": {"inMenu": true, "label": "Passed every case", "members": [2, 4, 5]}, "timeout-af089d5c": {"inMenu": false, "label": "evens: too slow", "members": [6]}, "wrong-6ee8a907": {"inMenu": true, "label": "words: known mistake: keeps-capitals", "members": [0, 7]}, "wrong-b6ce6c65": {"inMenu": true, "label": "evens: fails filters-in-place (numbers: expected [6, 4], got [25, 6, 13, 4])", "members": [0, 3, 7]}, "wrong-e74fb5b0": {"inMenu": true, "label": "stack: fails at test_stack.py:13 on test_pop_gives_the_last_item (the test failed: assert \u0027first\u0027 == \u0027last\u0027)", "members": [0, 7]}}, "students": [{"id": "Made-up Alike_3", "more": "5 passed, 4 wrong wrong-b6ce6c65 wrong-6ee8a907 wrong-e74fb5b0", "name": "Made-up Alike", "page": "made-up-alike-3_2e088cd5.html", "passes": 5, "remark": "adjusted by +0.75; evens: fails filters-in-place (numbers: expected [6, 4], got [25, 6, 13, 4]); words: known mistake: keeps-capitals; stack: fails at test_stack.py:13 on test_pop_gives_the_last_item (the test failed: assert \u0027first\u0027 == \u0027last\u0027)", "score": 6.75}, {"id": "Made-up Crash_4", "more": "2 passed, 3 forbidden, 4 crashed forbidden-4d0414aa attributeerror-bb867eef indexerror-9091e640 eoferror-06484bb4", "name": "Made-up Crash", "page": "made-up-crash-4_3cecb099.html", "passes": 2, "remark": "adjusted by +2.5; evens: IndexError: list index out of range; greeting: EOFError: EOF when reading a line; words: uses eval; stack: AttributeError: \u0027list\u0027 object has no attribute \u0027add\u0027", "score": 5.5}, {"id": "Made-up Extended_7", "more": "9 passed", "name": "Made-up Extended", "page": "made-up-extended-7_32e300e2.html", "passes": 9, "remark": "", "score": 13.0}, {"id": "Made-up Fixed_8", "more": "8 passed, 1 wrong wrong-b6ce6c65", "name": "Made-up Fixed", "page": "made-up-fixed-8_6277e54c.html", "passes": 8, "remark": "score overridden; 2 days late; evens: fails filters-in-place (numbers: expected [6, 4], got [25, 6, 13, 4])", "score": 7.0}, {"id": "Made-up Late_6", "more": "9 passed", "name": "Made-up Late", "page": "made-up-late-6_ee07fe1c.html", "passes": 9, "remark": "2 days late", "score": 10.4}, {"id": "Made-up Right_1", "more": "9 passed", "name": "Made-up Right", "page": "made-up-right-1_da8220c8.html", "passes": 9, "remark": "", "score": 13.0}, {"id": "Made-up Slow_5", "more": "1 timeout, 8 invalid invalid-c9fd2250 invalid-1030705c timeout-af089d5c invalid-9110fcf7", "name": "Made-up Slow", "page": "made-up-slow-5_23a12caf.html", "passes": 0, "remark": "adjusted by +1; evens: too slow; greeting: Python 2; words: no function; stack: no file to grade", "score": 1.0}, {"id": "Made-up Wrong_2", "more": "5 passed, 4 wrong wrong-b6ce6c65 wrong-6ee8a907 wrong-e74fb5b0", "name": "Made-up Wrong", "page": "made-up-wrong-2_e6d090d4.html", "passes": 5, "remark": "adjusted by +0.75; evens: fails filters-in-place (numbers: expected [6, 4], got [25, 6, 13, 4]); words: known mistake: keeps-capitals; stack: fails at test_stack.py:13 on test_pop_gives_the_last_item (the test failed: assert \u0027first\u0027 == \u0027last\u0027)", "score": 6.75}]};

const withoutAccents = (words) => words.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const collator = new Intl.Collator(undefined, { numeric: true });

function viewInAddress() {
  const address = new URLSearchParams(location.search);
  const show = address.get("show");
  return {
    q: address.get("q") ?? "",
    show: Object.hasOwn(roster.filters, show) ? show : "",
    sort: address.get("sort") ?? "",
  };
}

// The part of an address that stands for a view, with its question mark.
function queryFor(view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  return query ? `?${query}` : "";
}

// The students in a view, in its order.
function studentsIn(view) {
  let found = roster.students;
  if (view.show) {
    const members = new Set(roster.filters[view.show].members);
    found = found.filter((student, position) => members.has(position));
  }
  const words = withoutAccents(view.q).split(/\s+/);
  found = found.filter((student) => {
    student.text ??= withoutAccents([student.id, student.name, student.remark, student.more].join(" "));
    return words.every((word) => student.text.includes(word));
  });

  const sign = view.sort.startsWith("-") ? -1 : 1;
  const key = view.sort.replace("-", "");
  if (key === "score" || key === "passes") {
    found.sort((first, second) => sign * (first[key] - second[key]));
  } else if (key === "name" || key === "remark") {
    found.sort((first, second) => sign * collator.compare(first[key], second[key]));
  }
  return found;
}

// Call `action` when a key is pressed on its own, anywhere but in a field.
function onKey(key, action) {
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (event.key === key && !modified && !event.target.matches("input[type=search], select")) {
      event.preventDefault();
      action();
    }
  });
}

for (const box of document.querySelectorAll(".paste")) {
  const button = box.querySelector("button");
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(`\n${box.querySelector("pre").textContent}`);
    button.textContent = "Copied";
  });
}