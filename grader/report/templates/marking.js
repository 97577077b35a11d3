// Sends changes to the marking server, and says whether they are saved. Both TA pages include it,
// when they are served. grader/marking/changes.py lists the messages.
const serverRoot = {{ marking.root | tojson }};
const saveState = document.querySelector("#save-state") ?? document.querySelector("main").appendChild(
  Object.assign(document.createElement("p"), { id: "save-state" }),
);
saveState.setAttribute("role", "status");
// The server refuses a change to work that has been handed in again since this page was loaded.
const shownVersions = {{ marking.versions | tojson }};
let unsaved = 0;
let lastSent = Promise.resolve();

// `state` is "saving", "saved" or "failed", for the style sheet.
function showSaveState(state, words) {
  saveState.dataset.state = state;
  saveState.textContent = words;
}

async function postNow(path, options) {
  let error = "the server doesn't answer. Start `grader review` again, and open its new address";
  try {
    const response = await fetch(serverRoot + path, { method: "POST", ...options });
    const reply = await response.json();
    if (response.ok) {
      Object.assign(shownVersions, reply.versions);
      if (unsaved === 1) showSaveState("saved", path === "export" ? "Exported" : "Saved");
      return reply;
    }
    error = reply.error;
  } catch {
    // The first message stands.
  } finally {
    unsaved -= 1;
  }
  showSaveState("failed", `Not ${path === "export" ? "exported" : "saved"}: ${error}`);
  return null;
}

// Requests go one at a time, in order. Resolves to the reply, or to null after showing the error.
function post(path, options) {
  unsaved += 1;
  showSaveState("saving", path === "export" ? "Exporting…" : "Saving…");
  lastSent = lastSent.then(() => postNow(path, options));
  return lastSent;
}

function send(change) {
  const body = JSON.stringify({ versions: shownVersions, ...change });
  return post("change", { headers: { "Content-Type": "application/json" }, body });
}

// The part of a message for a form: the fields that were edited, and in `seen` what they showed
// before. So a page that is out of date can't overwrite a value that it never showed.
// `parsers` has a function for each field's name, from its text to its value in the message.
function editedFields(form, parsers) {
  const change = { seen: {} };
  for (const [name, parse] of Object.entries(parsers)) {
    const field = form.elements[name];
    if (!field || field.value === field.defaultValue) continue;
    change[name] = parse(field.value);
    change.seen[name] = parse(field.defaultValue);
  }
  return change;
}

// Numbers are sent as text, so that they stay exact. A decimal comma is a decimal point.
const decimal = (typed) => typed.trim().replace(",", ".") || null;
const COMMENT_FIELDS = { comment: String, add: (typed) => decimal(typed) ?? 0, score: decimal };

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
