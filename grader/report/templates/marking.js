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
      if (unsaved === 1) showSaveState("saved", "Saved");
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
  showSaveState("saving", "Saving…");
  lastSent = lastSent.then(() => postNow(path, options));
  return lastSent;
}

function send(change) {
  const body = JSON.stringify({ versions: shownVersions, ...change });
  return post("change", { headers: { "Content-Type": "application/json" }, body });
}

// Go to an address once all that was sent is saved. If the last change failed, stay to show that.
async function leaveFor(address) {
  if (!unsaved || (await lastSent)) location.assign(address);
}

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});
