// The box for a pasted request. Its text and the rule editor show the same request, so only one can be ahead.

import { fill, find } from "../shared/dom.js";
import { asJson } from "../shared/json.js";
import { live } from "../shared/live.js";
import { recall, remember } from "../shared/memory.js";
import { readOwnRequest } from "./own-request.js";

const form = find("#own-form");
const box = find("#own-text");
let agreed = ""; // the text that the editor's request came from, or was last written as

/** `run` gets each request that the server accepts. */
export function startOwnForm(run) {
  const read = live(
    form,
    (job, { text }) => readOwnRequest(job, text),
    (own, { text }) => {
      agreed = text;
      typed();
      run(own);
    },
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    read({ text: box.value });
  };
  box.oninput = typed;
  find("#own-discard").onclick = () => show(agreed);
  const kept = recall("text");
  agreed = kept?.agreed ?? "";
  box.value = kept?.typed ?? agreed;
  typed();
}

export const showAsText = (request) => box.value === agreed && show(asJson(request));

function show(text) {
  const isSelected = box.value && box.selectionEnd - box.selectionStart === box.value.length;
  box.value = agreed = text;
  if (isSelected) box.setSelectionRange(0, text.length); // it may be about to be pasted over
  fill(find(".status", form));
  typed();
}

export function offerOwnForm(isOffered) {
  form.hidden = !isOffered;
  lockEditor();
}

function typed() {
  remember("text", { agreed, typed: box.value === agreed ? null : box.value });
  lockEditor();
}

function lockEditor() {
  const isAhead = box.value !== agreed;
  find("#own-ahead").hidden = !isAhead;
  find("#rerank .workbench").inert = isAhead && !form.hidden;
}
