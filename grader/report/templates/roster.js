// The class list, and the code that the class page and each student's page share.
// A "view" is a search, a filter and an order. It lives in the address, as in
// ?q=ada&show=late&sort=-score, so it survives links, reloading and the Back button.
const roster = {{ roster | tojson }};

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
  if (key === "score" || key === "passes" || key === "structure") {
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
    const isTyping = event.target.matches("textarea, input:not([type=checkbox], [type=radio])");
    const picksOption = event.target.matches("select") && /\w/.test(key);
    if (event.key === key && !modified && !isTyping && !picksOption) {
      event.preventDefault();
      action();
    }
  });
}
