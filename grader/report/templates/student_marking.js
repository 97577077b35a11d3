// Marking one student. Each change is a form, or a button with `data-send`, that becomes one of the
// messages of grader/marking/changes.py. After a save, the page is fetched again, and its notes and
// its `data-live` parts are replaced. So only the templates say how anything is shown.
const student = one("nav").dataset.id;
const editor = one("#note-editor");
let editing = {}; // the place of the note in the editor, and its id if it exists already
let item = ""; // the rubric item that digits are for
let firstMarkedItem = ""; // The next student opens at this one, so "3 Tab 8 Enter" can be repeated.
let isLeaving = false;

// Saving. Changes wait their turn, so that each is made from the page as the last one left it.
let queue = Promise.resolve(true);
let queued = 0;
let failures = 0;
let lastError = ""; // It stays on show until the queue is empty, and no form is left unsaved.

// `makeChange` returns a message, or nothing if there is none to send. Resolves to false on failure.
function save(makeChange, onSaved = () => {}) {
  if (!queued && !one(".unsaved")) lastError = "";
  queued += 1;
  queue = queue.then(async () => {
    try {
      const change = makeChange();
      if (!change) return true;
      const reply = await send(change);
      if (!reply) {
        failures += 1;
        lastError = saveState.textContent;
        return false;
      }
      onSaved();
      if (lastError) showSaveState("failed", lastError);
      if (!isLeaving) await refresh();
      return true;
    } catch (error) {
      failures += 1;
      showSaveState("failed", `This page is out of date, so reload it. ${error.message}`);
      return false;
    } finally {
      queued -= 1;
    }
  });
  return queue;
}

const typedFields = (root) => all("input:not([type=checkbox], [type=hidden]), textarea", root);
const hasUnsavedText = (root) => typedFields(root).some((field) => field.value !== field.defaultValue);
const unsavedForms = () => all("form[data-change]").filter(hasUnsavedText);

// A part that the server sends unchanged stays, so that a click on it isn't lost halfway.
const servedHtml = new Map(all("[data-live]").map((part) => [part.id, part.outerHTML]));

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement;
  for (const part of all("[data-live]")) {
    const replacement = fresh.getElementById(part.id);
    if (!replacement || replacement.outerHTML === servedHtml.get(part.id) || hasUnsavedText(part)) continue;
    servedHtml.set(part.id, replacement.outerHTML);
    if (part.open) replacement.open = true;
    const { scrollTop } = part;
    part.replaceWith(replacement);
    replacement.scrollTop = scrollTop;
  }
  for (const note of all(".note")) note.remove();
  for (const note of all(".note", fresh).reverse()) document.getElementById(note.dataset.after)?.after(note);
  chooseItem(item);
  assignNoteKeys();
  showNotesGiven();
  if (!focused.isConnected) {
    const again = document.getElementById(focused.id) ?? cursor;
    again?.focus({ preventScroll: true });
  }
}

// This student comes first, since the server compares `seen` with the first one's mark.
const group = () => [...new Set([student, ...(one("#group")?.checked ? JSON.parse(one("#group").value) : [])])];

const deduction = (typed) => decimal(typed)?.replace(/^[-−]/, "") ?? 0;
const paths = (typed) => typed.split("\n").map((name) => name.trim()).filter(Boolean);

// The message of each kind of form.
const messages = {
  mark: ({ elements: { points }, dataset }) => ({
    students: group(),
    item: dataset.item,
    points: decimal(points.value),
    seen: { points: decimal(points.defaultValue) },
  }),
  comment: (form) => ({
    ...(form.dataset.symptom ? { symptom: form.dataset.symptom } : { students: [student] }),
    ...editedFields(form, COMMENT_FIELDS),
  }),
  extension: ({ elements, dataset }) => ({ student, due: elements.due.value, seen: { due: dataset.seen } }),
  file: (form) => ({ student, ...editedFields(form, { files: paths }) }),
  note(form) {
    if (editing.reusable) {
      return { type: "reusable", id: editing.reusable, ...editedFields(form, { text: String, deduct: deduction }) };
    }
    const { text, deduct, keep } = form.elements;
    return { student, text: text.value, deduct: deduction(deduct.value), ...editing, keep: keep.checked };
  },
};

// A form keeps its text, and is flagged, until the server has it.
async function submit(form) {
  let sent;
  firstMarkedItem ||= form.dataset.item ?? "";
  if (form === editor) editor.inert = true; // It closes once it is saved, so take no more text.
  const isSaved = await save(
    () => {
      const isForGroup = form.dataset.change === "mark" && group().length > 1 && form.elements.points.value;
      if (!form.isConnected || form.hidden || !(hasUnsavedText(form) || isForGroup || form === editor)) return null;
      sent = typedFields(form).map((field) => [field, field.value]);
      return { type: form.dataset.change, ...messages[form.dataset.change](form) };
    },
    () => {
      for (const [field, value] of sent) field.defaultValue = value;
      clearFailure(form);
      if (form.dataset.item && isLeaving) {
        const whom = group().length > 1 ? `${group().length} students` : one("h1").textContent;
        sessionStorage.lastSaved = `Saved ${sent[0][1] || "no mark"} for ${whom}`;
      }
      if (form === editor) closeEditor();
      if (form.dataset.change === "file" && !isLeaving) leave(location.href);
    },
  );
  form.inert = false;
  if (isSaved) clearFailure(form);
  else {
    form.classList.add("unsaved");
    if (!typedFields(document).includes(document.activeElement)) typedFields(form)[0].focus();
  }
  return isSaved;
}

function clearFailure(form) {
  if (!form.classList.contains("unsaved")) return;
  form.classList.remove("unsaved");
  if (one(".unsaved")) return;
  if (saveState.textContent === lastError) showSaveState("", "");
  lastError = "";
}

function leaveField() {
  document.activeElement.blur();
  cursor?.focus({ preventScroll: true });
}

// Save all that is typed, and then go. If anything fails, stay.
async function leave(address, forms = unsavedForms()) {
  if (isLeaving) return;
  isLeaving = true;
  const failuresBefore = failures;
  await Promise.all([queue, ...forms.map(submit)]);
  if (failures > failuresBefore) isLeaving = false;
  else if (address === location.href) location.reload();
  else location.assign(address);
}

// A key that is meant for the next student must not mark this one.
addEventListener("keydown", (event) => {
  if (!isLeaving || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, true);
addEventListener("beforeunload", (event) => {
  if (queued || unsavedForms().length) event.preventDefault();
});
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload(); // The Back button would show old marks.
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.change) return;
  event.preventDefault();
  if (form.dataset.change === "mark" && form.elements.points.value.trim()) {
    leave(one("#unmarked").href, [...new Set([form, ...unsavedForms()])]);
  } else {
    leaveField(); // The next key is a command again.
    submit(form);
  }
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href]:not([href^='#']), button");
  const data = control?.dataset ?? {};
  if (control?.href && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    leave(control.href);
  } else if (data.send) {
    if (!data.confirm || confirm(data.confirm)) save(() => JSON.parse(data.send));
  } else if (data.action) actions[data.action](control);
});

// The rubric.
const itemForm = (name = item) => all("form[data-item]").find((form) => form.dataset.item === name);

function chooseItem(name) {
  const forms = all("form[data-item]");
  const form = itemForm(name) ?? forms.find((each) => "unmarked" in each.dataset) ?? forms[0];
  if (!form) return;
  item = form.dataset.item;
  for (const each of forms) each.setAttribute("aria-current", each === form);
  one("#unmarked").search = new URLSearchParams({ item: firstMarkedItem || item, after: thisPage }).toString();
  linkToNeighbours(firstMarkedItem || item);
  const answer = JSON.parse(form.dataset.answer);
  for (const cell of all(".cell")) cell.classList.toggle("answer", answer.includes(cell.id));
}

function showAnswer() {
  if (one(".cell.answer")) setCursor(one(".cell.answer"), "center");
  itemForm()?.scrollIntoView({ block: "nearest" });
  if (one(".cell.answer")) cursor.scrollIntoView({ block: "nearest" });
}

function stepItem(step) {
  const forms = all("form[data-item]");
  chooseItem(forms.at((forms.indexOf(itemForm()) + step) % forms.length)?.dataset.item);
  showAnswer();
}

function typePoints(points) {
  const field = itemForm()?.elements.points;
  if (!field) return;
  field.focus();
  field.value = points;
}

document.addEventListener("focusin", (event) => {
  const form = event.target.closest("form[data-item]");
  if (form && form.dataset.item !== item) chooseItem(form.dataset.item);
  if (event.target.name === "points") event.target.select();
});
document.addEventListener("focusout", (event) => {
  const { name, form } = event.target;
  if (name !== "points" || isLeaving || form.matches(".unsaved")) return;
  if (document.hasFocus() && hasUnsavedText(form)) submit(form);
});

// Notes.
function placeOf(element) {
  if (!element) return {};
  const { exercise, file } = element.closest("[data-file]").dataset;
  return { exercise, file, line: Number(element.dataset.n ?? 0), cell: Number(element.closest(".cell")?.dataset.cell ?? 0) };
}

// The element that a place's notes follow. Notes on the whole submission have no place.
const anchorOf = (place) => (place?.matches(".cell") ? one(".cell-notes", place) : place) ?? one("#general-notes");
const ownNotesAt = (place) => all(".note[data-own]").filter((note) => note.dataset.after === anchorOf(place).id);

async function openEditor(anchor, target, note = { text: "", deduct: "" }) {
  if (hasUnsavedText(editor) && !(await submit(editor))) return;
  editing = target;
  const { text, deduct } = editor.elements;
  text.value = text.defaultValue = note.text;
  deduct.value = deduct.defaultValue = Number(note.deduct) || "";
  editor.classList.toggle("shared", Boolean(target.reusable));
  editor.elements.keep.checked = !target.id;
  anchor.after(editor);
  editor.hidden = false;
  text.focus();
}

function closeEditor() {
  if (editor.contains(document.activeElement)) leaveField();
  for (const field of typedFields(editor)) field.value = field.defaultValue = "";
  editor.hidden = true;
  clearFailure(editor);
}

function editNote(note) {
  if (!note) return;
  const { id, reusable, place, after } = note.dataset;
  openEditor(document.getElementById(after), reusable ? { reusable } : { id, ...JSON.parse(place) }, note.dataset);
}

const unnote = (note) => note && { type: "unnote", student, id: note.dataset.id };

// A reusable note keeps its key while other notes come and go.
function assignNoteKeys() {
  const buttons = all("[data-action=reuse]");
  const before = new Map(JSON.parse(sessionStorage.noteKeys ?? "[]"));
  const free = [..."qwertyzxvbQWERTYZXVB"].filter((key) => !buttons.some((each) => before.get(each.dataset.id) === key));
  for (const button of buttons) {
    const key = before.get(button.dataset.id) || free.shift() || "";
    button.dataset.key = key;
    Object.assign(one("kbd", button), { textContent: key, hidden: !key });
  }
  sessionStorage.noteKeys = JSON.stringify(buttons.map(({ dataset }) => [dataset.id, dataset.key]));
}

// Where this student has a reusable note, from any marker, such as "line 3, line 24".
function placesWith(reusable) {
  const notes = all(".note").filter((note) => note.dataset.reusable === reusable);
  return notes.map((note) => {
    const { cell, line } = placeOf(document.getElementById(note.dataset.after).closest("[data-n], .cell"));
    return [cell && `cell ${cell}`, line && `line ${line}`].filter(Boolean).join(" ") || "the whole submission";
  }).join(", ");
}

function showNotesGiven() {
  for (const button of all("[data-action=reuse]")) {
    const where = placesWith(button.dataset.id);
    Object.assign(one(".tag", button), { textContent: `✓ on ${where}`, hidden: !where });
  }
}

// What a button with `data-action` does.
const actions = {
  add: () => openEditor(anchorOf(cursor), placeOf(cursor)),
  cancel: closeEditor,
  edit: (button) => editNote(button.closest(".note")),
  remove(button) {
    const { id } = button.closest(".note").dataset;
    save(() => unnote(all(".note[data-own]").find((note) => note.dataset.id === id)));
  },
  editReusable: (button) => openEditor(one("#reusable"), { reusable: button.dataset.id }, button.dataset),
  // The same key takes the note off again.
  reuse(button) {
    const [place, reusable] = [cursor, button.dataset.id];
    const existing = () => ownNotesAt(place).find((note) => note.dataset.reusable === reusable);
    save(() => {
      if (existing()) return unnote(existing());
      const where = placesWith(reusable);
      const question = `This student already has this note, on ${where}. Add it again? Each copy takes its points off.`;
      return (!where || confirm(question)) && { type: "note", student, reusable, ...placeOf(place) };
    });
  },
  give(button) {
    const form = button.closest("form");
    form.elements.points.value = button.value;
    submit(form);
  },
  async names(button) {
    const saved = await Promise.all(unsavedForms().map(submit));
    const change = { type: "names", hidden: button.value === "hide", student };
    const reply = !saved.includes(false) && (await queue, await send(change));
    if (reply) leave(serverRoot + reply.page + queryFor({ ...viewInAddress(), q: "", item }));
  },
};

Object.assign(keys, {
  i: () => stepItem(1),
  I: () => stepItem(-1),
  f() {
    typePoints(itemForm()?.dataset.points);
    itemForm()?.requestSubmit();
  },
  o: () => editNote(ownNotesAt(cursor).at(-1)),
  d() {
    const place = cursor;
    save(() => {
      const note = ownNotesAt(place).at(-1);
      // A stray key must not cost words that are kept nowhere else.
      return note && (note.dataset.reusable || confirm("Remove this note?")) && unnote(note);
    });
  },
  m() {
    one("#own-comment").open = true;
    one("#comment").focus();
  },
  D() {
    if (!one("#extension")) return;
    one("#extension").open = true;
    one("#due").focus();
  },
  Escape: () => setCursor(null),
});
for (const digit of "0123456789") keys[digit] = () => typePoints(digit);

// In a field, Enter saves and Shift+Enter starts a new line. Escape leaves the field, and
// discards points that are not saved.
document.addEventListener("keydown", (event) => {
  const { form, name } = event.target;
  if (!form?.dataset.change || event.isComposing) return;
  if (event.key === "Enter" && event.target.matches("textarea") && !event.shiftKey) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.key === "Escape") {
    event.preventDefault();
    if (name === "points") {
      form.reset();
      clearFailure(form);
    }
    if (form !== editor) leaveField();
    else if (!hasUnsavedText(editor) || confirm("Discard what you typed?")) closeEditor();
  } else if (name === "points" && /^[a-z?:]$/i.test(event.key) && !(event.ctrlKey || event.metaKey)) {
    // Points have no letters, so "3n" saves 3 and opens the next student.
    event.preventDefault();
    leaveField();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: event.key, bubbles: true }));
  }
}, true);

one("#code").addEventListener("dblclick", (event) => {
  if (!event.target.closest("form, .note") && cursor?.contains(event.target)) actions.add();
});

// The choice to mark whole groups lasts from student to student.
if (one("#group")) {
  one("#group").checked = sessionStorage.group === "true";
  one("#group").addEventListener("change", (event) => (sessionStorage.group = event.target.checked));
}
if (sessionStorage.lastSaved) showSaveState("saved", sessionStorage.lastSaved);
sessionStorage.removeItem("lastSaved");
assignNoteKeys();
showNotesGiven();
chooseItem(new URLSearchParams(location.search).get("item"));
if (!location.hash && one(".cell.answer")) showAnswer();
