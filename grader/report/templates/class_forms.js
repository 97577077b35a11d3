// The forms of the class page, when `grader review` serves it. A saved change reloads the page,
// since it may move any figure on it. All that is typed is saved first, and so it is before leaving.
const answers = [...document.querySelectorAll("form.answer")];
const isEdited = (field) => field.value !== field.defaultValue;
const hasDraft = (form) => isEdited(form.comment) || isEdited(form.add);
let lastSave = Promise.resolve(true);

// A form keeps its text, and is flagged, until the server has it.
async function saveAnswer(form) {
  if (!hasDraft(form)) return true;
  const sent = [form.comment, form.add].map((field) => [field, field.value]);
  const isSaved = form.reportValidity() && await send({
    type: "comment",
    symptom: form.dataset.symptom,
    students: JSON.parse(form.dataset.students),
    ...editedFields(form, COMMENT_FIELDS),
  });
  form.classList.toggle("unsaved", !isSaved);
  if (isSaved) for (const [field, value] of sent) field.defaultValue = value;
  else {
    form.closest("details").open = true;
    form.comment.focus();
  }
  return Boolean(isSaved);
}

// Resolves to false at the first failure. Calls wait their turn, so nothing is sent twice.
function saveAnswers() {
  lastSave = lastSave.then(async () => {
    for (const form of answers) if (!(await saveAnswer(form))) return false;
    return true;
  });
  return lastSave;
}

// `save` is told whether the button was "remove", and resolves to whether it succeeded.
function onSubmit(form, save) {
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(await save(event.submitter?.name === "remove"))) return;
    rememberPlace(form.closest("details").querySelector("summary"));
    history.replaceState({ ...history.state, saved: true }, "");
    location.reload();
  });
}

for (const form of answers) {
  form.autocomplete = "off"; // Otherwise Firefox fills in the old values after a reload.
  onSubmit(form, (remove) => {
    if (remove) form.comment.value = form.add.value = "";
    return saveAnswers();
  });
  form.comment.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
}
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a:not(.filter, [href^='#'], [download])");
  if (!link || !answers.some(hasDraft) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (await saveAnswers()) location.assign(link.href);
});
addEventListener("beforeunload", (event) => {
  if (answers.some(hasDraft)) event.preventDefault();
});

const share = document.querySelector("#share");
onSubmit(share, async (remove) => (await saveAnswers()) && send({
  type: "share",
  markers: remove ? [] : share.markers.value.split(",").map((name) => name.trim()).filter(Boolean),
}));

const names = document.querySelector("#names");
names.addEventListener("click", async () => {
  if (!(await saveAnswers())) return;
  if (!(await send({ type: "names", hidden: names.dataset.hidden !== "true" }))) return;
  changeView({ q: "" }); // A search may hold a name.
  rememberPlace(names);
  location.reload();
});

const exportForm = document.querySelector("#export form");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function showExportFields() {
  const format = exportForm.format.value;
  for (const field of exportForm.querySelectorAll("[data-only], [data-except]")) {
    field.hidden = field.dataset.except === format || (field.dataset.only ?? format) !== format;
  }
}

exportForm.format.addEventListener("change", showExportFields);
exportForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  const output = document.querySelector("#exported");
  output.replaceChildren();
  const body = new FormData(exportForm);
  for (const [name, value] of [...body]) {
    if (value === "" || value.name === "") body.delete(name);
  }
  const reply = (await saveAnswers()) && (await post("export", { body }));
  if (!reply) return;
  for (const name of reply.files) {
    const href = `exports/${encodeURIComponent(name)}`;
    output.append(element("a", { className: "start", href, download: name, textContent: `Download ${name}` }));
  }
  if (!reply.complete) {
    output.append(element("p", { className: "incomplete", textContent: "Some grades are left out." }));
  }
  if (reply.messages.length) {
    const messages = element("details", { open: names.dataset.hidden !== "true" });
    messages.append(
      element("summary", { textContent: "Messages, which may name students" }),
      element("pre", { textContent: reply.messages.join("\n") }),
    );
    output.append(messages);
  }
  output.querySelector("a")?.focus();
});
showExportFields();

if (history.state?.saved) {
  showSaveState("saved", "Saved");
  history.replaceState({ ...history.state, saved: false }, "");
}

// "Next unmarked" ends here, with ?done=ITEM.
const finished = new URLSearchParams(location.search).get("done");
const done = document.querySelector("#done");
if (done && finished !== null) {
  done.textContent = `You have no more students to mark${finished && ` for ${finished}`}.`;
  done.scrollIntoView({ block: "center" });
  document.querySelector("#progress .start")?.focus();
  history.replaceState(history.state, "", location.pathname + queryFor(view));
}

// Back may show a copy of the page from before the marks that were given since.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});
onKey("m", () => document.querySelector("#progress .start")?.click());
