// JSON in which an id above 2^53 keeps every digit, laid out to be read, and the same values as Python.

const LINE = 100;
const JSON_STYLE = { indent: "  ", word: String };
const PYTHON_STYLE = { indent: "    ", word: (value) => (value === null ? "None" : value ? "True" : "False") };
// JSON.stringify leaves these as they are, yet they can steer a terminal or make code read other than it runs.
const UNSEEN = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;

export const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
      ? BigInt(context.source)
      : value,
  );

export const asJson = (value) => layOut(value, JSON_STYLE, "");

export const asPython = (value) => layOut(value, PYTHON_STYLE, "");

/** Valid in both languages. */
export const quoted = (text) =>
  JSON.stringify(text).replace(UNSEEN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

function layOut(value, style, margin) {
  if (typeof value === "string") return quoted(value);
  if (value === null || typeof value === "boolean") return style.word(value);
  if (typeof value !== "object") return String(value);

  const inner = margin + style.indent;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const parts = Array.isArray(value)
    ? value.map((each) => layOut(each, style, inner))
    : Object.entries(value).map(([name, each]) => `${quoted(name)}: ${layOut(each, style, inner)}`);
  const line = parts.join(", ");
  if (line.length <= LINE && !line.includes("\n")) return open + line + close;
  return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${margin}${close}`;
}
