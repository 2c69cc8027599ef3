import json
import sys
from importlib import import_module

from generated import Client, models

client = Client(sys.argv[1])
for call in json.load(sys.stdin):
    body = {"body": getattr(models, call["model"]).from_dict(call["body"])} if call["model"] else {}
    operation = import_module(f"generated.api.{call['api'].lower()}.{call['operation']}")
    answer = operation.sync_detailed(client=client, **call["parameters"], **body).parsed
    print(json.dumps(answer and answer.to_dict()))
