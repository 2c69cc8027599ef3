import { readFileSync } from "node:fs";
import * as generated from "./generated";

const exported: Record<string, any> = generated;
const configuration = new generated.Configuration({ basePath: process.argv[2] });

(async () => {
  for (const call of JSON.parse(readFileSync(0, "utf8"))) {
    const name = call.operation.replace(/_(.)/g, (_: string, letter: string) => letter.toUpperCase());
    const given = { ...call.parameters };
    if (call.model) given[call.model[0].toLowerCase() + call.model.slice(1)] = exported[`${call.model}FromJSON`](call.body);
    const answer = await new exported[`${call.api}Api`](configuration)[name](given);
    console.log(JSON.stringify(call.returns ? exported[`${call.returns}ToJSON`](answer) : null));
  }
})();
