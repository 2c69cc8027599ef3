import { button, fill, find, html } from "./dom.js";
import { curl, python } from "./snippets.js";

const NOTE_MS = 2500;

export function offerCopies(container, path, currentRequest) {
  const note = html("span", { class: "hint", role: "status" });
  let fading;

  async function copy(code) {
    try {
      await navigator.clipboard.writeText(code);
    } catch {
      return showToCopy(code); // browsers keep the clipboard from pages on plain HTTP, localhost apart
    }
    note.textContent = "Copied";
    clearTimeout(fading);
    fading = setTimeout(() => fill(note), NOTE_MS);
  }

  const offer = (label, write) => button(label, () => copy(write(path, currentRequest())));
  fill(container, offer("Copy as curl", curl), offer("Copy as Python", python), note);
}

function showToCopy(code) {
  const box = find("#copy-dialog textarea");
  box.value = code;
  find("#copy-dialog").showModal();
  box.select();
  box.scrollTop = 0;
}
