// The forms of the class page, when `grader review` serves it. A saved change reloads the page,
// since it may move any figure on it. The reader's place and other forms' drafts are kept.
const answers = [...document.querySelectorAll("form.answer")];
const isEdited = (field) => field.value !== field.defaultValue;
const hasDraft = (form) => isEdited(form.comment) || isEdited(form.add);

function rememberDrafts(except) {
  const drafts = answers
    .filter((form) => form !== except && hasDraft(form))
    .map((form) => [form.dataset.symptom, form.comment.value, form.add.value]);
  history.replaceState({ ...history.state, drafts }, "");
}

function onSubmit(form, changeFor) {
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(await send(changeFor(event.submitter?.name === "remove")))) return;
    rememberPlace(form.closest("details").querySelector("summary"));
    history.replaceState({ ...history.state, saved: true }, "");
    rememberDrafts(form);
    location.reload();
  });
}

for (const form of answers) {
  form.autocomplete = "off"; // Otherwise Firefox fills in the old values after a reload.
  onSubmit(form, (remove) => ({
    type: "comment",
    symptom: form.dataset.symptom,
    students: JSON.parse(form.dataset.students),
    comment: remove ? "" : form.comment.value.trim(),
    add: remove ? 0 : Number(form.add.value),
  }));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
}
document.addEventListener("click", (event) => {
  if (event.target.closest("a")) rememberDrafts();
});

const share = document.querySelector("#share");
onSubmit(share, (remove) => ({
  type: "share",
  markers: remove ? [] : share.markers.value.split(",").map((name) => name.trim()).filter(Boolean),
}));

const names = document.querySelector("#names");
names.addEventListener("click", async () => {
  if (!(await send({ type: "names", hidden: names.dataset.hidden !== "true" }))) return;
  changeView({ q: "" }); // A search may hold a name.
  rememberPlace(names);
  rememberDrafts();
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
  const reply = await post("export", { body });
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

for (const [symptom, comment, add] of history.state?.drafts ?? []) {
  const form = answers.find((each) => each.dataset.symptom === symptom);
  if (form) [form.comment.value, form.add.value] = [comment, add];
}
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
