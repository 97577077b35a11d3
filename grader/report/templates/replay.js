// Plays the replays in a feedback page. explain/replay.py defines their data.
// All of that data may come from a submission, so it is only ever inserted as text.
"use strict";

const MAX_CALLS_SHOWN = 12;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function decompress(base64) {
  const stream = new Blob([bytesOf(base64)]).stream();
  return new Response(stream.pipeThrough(new DecompressionStream("gzip"))).json();
}

class Player {
  constructor(root, replay) {
    Object.assign(this, replay, { root });
    this.slider = root.querySelector("input");
    this.slider.max = this.moments.length - 1;
    this.canvas = root.querySelector("canvas");
    this.part("remark").textContent = this.remark;
    this.part("output").hidden = !this.output && !this.moments.some((moment) => moment.output);
    this.listen();
    root.hidden = false;
    this.go(this.start);
    // A closed <details> has no layout, so its code can be scrolled only once it opens.
    root.closest("details")?.addEventListener("toggle", () => this.go(this.index));
  }

  part(name) {
    return this.root.querySelector(`[data-part=${name}]`);
  }

  listen() {
    const moves = {
      back: () => this.index - 1,
      forward: () => this.index + 1,
      start: () => this.start,
    };
    const keys = { ArrowLeft: moves.back, ArrowRight: moves.forward };
    this.slider.addEventListener("input", () => this.go(this.slider.valueAsNumber));
    this.root.tabIndex = -1; // A click anywhere in the player gives it the arrow keys.
    this.root.addEventListener("click", (event) => {
      const { go, runs } = event.target.closest("[data-go], [data-runs]")?.dataset ?? {};
      if (go) this.go(moves[go]());
      else if (runs && getSelection().isCollapsed) this.go(this.nextRunOf(Number(runs)));
    });
    this.root.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(keys[event.key]());
    });
  }

  // The next moment at this line of the file that is shown, or else its first.
  nextRunOf(line) {
    const isThere = (moment) => moment.line === line && this.fileOf(moment) === this.file;
    const next = this.moments.findIndex((moment, index) => index > this.index && isThere(moment));
    return next < 0 ? this.moments.findIndex(isThere) : next;
  }

  fileOf(moment) {
    return this.files[this.calls[moment.call].file];
  }

  go(index) {
    const last = this.moments.length - 1;
    this.index = this.slider.value = Math.max(0, Math.min(index, last));
    const past = this.moments.slice(0, this.index + 1);
    const now = past.at(-1);
    const position = this.part("position");
    position.textContent = position.dataset.text
      .replace("{number}", this.skipped + this.index + 1)
      .replace("{count}", this.total);
    this.slider.setAttribute("aria-valuetext", position.textContent);
    this.root.querySelector("[data-go=back]").setAttribute("aria-disabled", this.index === 0);
    this.root.querySelector("[data-go=forward]").setAttribute("aria-disabled", this.index === last);
    this.part("event").textContent = now.event;
    this.showCode(now);
    this.showCalls(past, now);
    this.showOutput(past, now);
    this.showPicture();
  }

  // The calls that are running at a moment, innermost first.
  stackAt(moment) {
    const stack = [];
    for (let id = moment.call; id !== null; id = this.calls[id].caller) stack.push(id);
    return stack;
  }

  showCode(now) {
    const code = this.part("code");
    if (this.file !== this.fileOf(now)) {
      this.file = this.fileOf(now);
      const inFile = this.moments.filter((moment) => this.fileOf(moment) === this.file);
      const run = new Set(inFile.map((moment) => moment.line));
      this.part("file").textContent = this.file.name;
      code.replaceChildren(...this.file.lines.map(([line, number, text]) => {
        const span = element("span", text);
        Object.assign(span.dataset, { line, n: number }, run.has(line) && { runs: line });
        return span;
      }));
    }
    const lineAt = (line) => code.querySelector(`[data-line="${line}"]`);
    for (const span of code.querySelectorAll(".current, .waiting")) span.className = "";
    for (const call of this.stackAt(now).map((id) => this.calls[id])) {
      const isInFile = call.caller !== null && this.files[this.calls[call.caller].file] === this.file;
      if (isInFile) lineAt(call.called_at)?.classList.add("waiting");
    }
    const current = lineAt(now.line);
    if (!current) return;
    current.className = "current";
    const top = current.offsetTop - code.scrollTop;
    const margin = 2 * current.offsetHeight;
    if (top < margin || top > code.clientHeight - margin) {
      code.scrollTop = current.offsetTop - code.clientHeight / 2;
    }
  }

  showCalls(past, now) {
    const stack = this.stackAt(now);
    const scopes = new Map(stack.slice(0, MAX_CALLS_SHOWN).map((id) => [id, new Map()]));
    // A file's global variables have a negative scope: -1 for the first file, and so on.
    scopes.set(-1 - this.calls[now.call].file, new Map());
    for (const moment of [{ variables: this.variables }, ...past]) {
      for (const [scope, name, value] of moment.variables ?? []) {
        scopes.get(scope)?.set(name, { value, isChanged: moment === now });
      }
    }
    const holder = this.part("calls");
    holder.replaceChildren();
    for (const [scope, variables] of scopes) {
      if (scope < 0 && stack.length > MAX_CALLS_SHOWN) holder.append(element("p", "…"));
      const title = scope < 0 ? variables.size && holder.dataset.text : this.calls[scope].title;
      if (!title) continue;
      const table = holder.appendChild(element("table"));
      table.createCaption().textContent = title;
      for (const [name, { value, isChanged }] of variables) {
        const row = table.insertRow();
        row.classList.toggle("changed", isChanged);
        row.append(element("th", name), element("td", value));
      }
    }
    const changed = holder.querySelector(".changed")?.getBoundingClientRect();
    const box = holder.getBoundingClientRect();
    if (changed && (changed.top < box.top || changed.bottom > box.bottom)) {
      holder.scrollTop += changed.top - box.top - box.height / 3;
    }
  }

  showOutput(past, now) {
    const box = this.part("output").querySelector("pre");
    const earlier = past.slice(0, -1).map((moment) => moment.output ?? "").join("");
    box.replaceChildren(this.output, earlier, element("mark", now.output));
    box.scrollTop = box.scrollHeight;
  }

  // A patch is a PNG that is drawn at its x and y, over the ones before it.
  // Until the painting begins, its first frame is shown, and the caption names that step.
  showPicture() {
    const first = this.moments.findIndex((moment) => moment.patch);
    if (first < 0) return;
    this.part("picture").hidden = false;
    const past = this.moments.slice(0, Math.max(first, this.index) + 1);
    const patches = past.map((moment) => moment.patch).filter((patch) => patch?.bitmap);
    const { width, height } = patches[0].bitmap;
    Object.assign(this.canvas, { width, height }).classList.toggle("small", width < 200);
    const context = this.canvas.getContext("2d");
    for (const { x, y, bitmap } of patches) context.drawImage(bitmap, x, y);
    const drawnAt = past.findLastIndex((moment) => moment.patch);
    const isCurrent = drawnAt === this.index || (drawnAt < this.index && !past[drawnAt].patch.is_last_known);
    const { text, old } = this.part("caption").dataset;
    this.part("caption").textContent = isCurrent ? text : old.replace("{number}", this.skipped + drawnAt + 1);
  }
}

async function load(root) {
  const replay = await decompress(root.dataset.replay);
  const patches = replay.moments.map((moment) => moment.patch).filter((patch) => patch?.png);
  await Promise.all(patches.map(async (patch) => {
    patch.bitmap = await createImageBitmap(new Blob([bytesOf(patch.png)]));
  }));
  new Player(root, replay);
}

document.querySelectorAll("[data-replay]").forEach(load);
