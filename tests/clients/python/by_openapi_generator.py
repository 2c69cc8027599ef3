import json
import sys

import openapi_client as generated

client = generated.ApiClient(generated.Configuration(host=sys.argv[1]))
for call in json.load(sys.stdin):
    arguments = list(call["parameters"].values())
    if call["model"]:
        arguments.append(getattr(generated, call["model"]).from_dict(call["body"]))
    answer = getattr(getattr(generated, f"{call['api']}Api")(client), call["operation"])(*arguments)
    print(json.dumps(client.sanitize_for_serialization(answer)))
