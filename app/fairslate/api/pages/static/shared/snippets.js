// A request as code that can be pasted and run. The key is read from the environment, so the code is safe to share.

import { SERVER } from "./api.js";
import { asJson, asPython, quoted } from "./json.js";
import { currentKey } from "./key.js";

const KEY_VARIABLE = "FAIRSLATE_API_KEY";

/** The shell expands nothing in a quoted here-document, and no line of the JSON can be its bare end marker. */
export function curl(path, request) {
  const options = [
    `curl -sS '${(SERVER + path).replaceAll("'", "%27")}'`,
    "-H 'Content-Type: application/json'",
    ...(currentKey() ? [`-H "Authorization: Bearer $${KEY_VARIABLE}"`] : []),
    "--data-binary @- <<'JSON'",
  ];
  return `${options.join(" \\\n  ")}\n${asJson(request)}\nJSON\n`;
}

export function python(path, request) {
  const imports = currentKey() ? "import json\nimport os" : "import json";
  const key = currentKey() ? `, api_key=os.environ["${KEY_VARIABLE}"]` : "";
  return `${imports}

import fairslate

request = ${asPython(request)}

client = fairslate.Client(${quoted(SERVER)}${key})
answer = client.${path.replace("-", "_")}(**request)
print(json.dumps(answer, indent=2))
`;
}
