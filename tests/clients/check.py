"""Clients generated from openapi.yaml compile, and get what plain HTTP gets. `.ci/check-clients` runs this.

Each language's program reads the calls as JSON, makes each through the generated models, and prints the answers.
"""

import json
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from tests.api import spec

HERE = Path(__file__).parent
GENERATOR = str(next(Path(str(files("openapi_generator_cli"))).glob("*.jar")))
# Jackson comes with the generator.
JAVA_LIBRARIES = [GENERATOR, "/usr/share/java/httpmime.jar", "/usr/share/java/geronimo-annotation-1.3-spec.jar"]
# They differ from one run to the next.
PASSING = {
    "took_ms",
    "created",
    "version",
    "first_version",
    "policy_version",
    "collection_version",
    "stored_at",
    "time",
}
PROMISE = ("name", "type", "groups", "each", "alpha", "min", "policies", "period", "policy", "by", "unit")

TOO_MUCH = {"k": 2, "constraints": [{"type": "ME", "groups": ["head", "tail"], "alpha": 0.5}]}
CANDIDATES = [{"id": 2**53 - 1, "score": 2, "groups": ["head"]}, {"id": "7", "score": 1.5, "groups": ["tail"]}]
UNDER_POLICY = {"policy": "example", "candidates": CANDIDATES}
# Were a client to send defaults of its own, these would get a 409, or lose their constraints.
FURTHER_CALLS = [
    ("put_policy", {**TOO_MUCH, "on_infeasible": "relax", "position_bias": [1, 0.5], "max_gap": 0}),
    ("rerank_list", UNDER_POLICY),
    ("rerank_batch", {"defaults": TOO_MUCH, "requests": [{"candidates": CANDIDATES}, UNDER_POLICY]}),
    ("delete_policy", None),
]


@pytest.fixture(scope="module")
def calls(server):
    """Every example in JSON and the further calls, each with the answer that it gets over plain HTTP."""
    document = spec.document()
    made = [pair for pair in spec.operations_and_examples(document) if "content" not in pair[1]]
    made = [pair for pair in made if pair[0]["tags"] != ["Operations"]]
    by_name = {operation["operationId"]: (operation, example) for operation, example in made}
    made += [(by_name[name][0], {**by_name[name][1], "json": body}) for name, body in FURTHER_CALLS]
    return [described(server, document, *pair) for pair in made]


def described(server, document, operation, example):
    answer = server.client.request(**example).raise_for_status()
    return {
        "path": next(path for path, each in document["paths"].items() if operation in each.values()),
        "method": example["method"],
        "api": operation["tags"][0],
        "operation": operation["operationId"],
        "parameters": spec.parameters_of(operation, "path", "query"),
        "places": {place: spec.parameters_of(operation, place) for place in ("path", "query")},
        "model": model_of(operation.get("requestBody", {})),
        "returns": model_of(operation["responses"].get("200", {})),
        "body": example.get("json"),
        "answer": answer.json() if answer.content else None,
    }


def model_of(message):
    return message.get("content", {}).get("application/json", {}).get("schema", {}).get("$ref", "").rpartition("/")[2]


def run(folder, *command, sent=None, **variables):
    env = os.environ | variables
    done = subprocess.run(command, cwd=folder, env=env, input=json.dumps(sent), capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return done.stdout


def generate(folder, language, *options):
    command = ["java", "-XX:TieredStopAtLevel=1", "-jar", GENERATOR, "generate", "-i", spec.FILE, "-o", "generated"]
    assert " ERROR " not in run(folder, *command, "-g", language, *options)


def essence(value):
    if isinstance(value, list):
        return list(map(essence, value))
    if isinstance(value, dict):
        return {
            name: essence(each) for name, each in value.items() if name not in PASSING and each not in (None, [], {})
        }
    return value


def assert_same_answers(printed, calls):
    for call, line in zip(calls, printed.splitlines(), strict=True):
        got, expected = essence(json.loads(line)), essence(call["answer"])
        if call["api"] == "Contracts":  # whose totals move with the clock
            got, expected = ({name: each.get(name) for name in PROMISE} for each in (got, expected))
        assert got == expected, call["operation"]


def test_java(server, calls, tmp_path):
    generate(tmp_path, "java", "--library", "native", "--generate-alias-as-model", "-p", "openApiNullable=false")
    sources = [*tmp_path.glob("generated/src/main/**/*.java"), *HERE.glob("java/*.java")]
    libraries = os.pathsep.join(["classes", *JAVA_LIBRARIES])
    run(tmp_path, "javac", "-nowarn", "-proc:none", "-parameters", "-cp", libraries, "-d", "classes", *sources)
    assert_same_answers(run(tmp_path, "java", "-cp", libraries, "Calls", server.url, sent=calls), calls)
    server.client.put("/policies/home", json={**TOO_MUCH, "on_infeasible": "relax"}).raise_for_status()
    printed = run(tmp_path, "java", "-cp", libraries, "Rerank", server.url)
    server.client.delete("/policies/home")
    assert printed.split() == ["relaxed", "hit", "debut"]


def test_the_manual_shows_that_program():
    shown = (spec.FILE.parent / "docs" / "clients.md").read_text().partition("```java\n")[2].partition("```")[0]
    assert shown.strip()
    assert " ".join(shown.split()) in " ".join((HERE / "java" / "Rerank.java").read_text().split())


def test_typescript(server, calls, tmp_path):
    shutil.copytree(HERE / "typescript", tmp_path, dirs_exist_ok=True)
    run(tmp_path, "npm", "ci", "--no-audit", "--no-fund")
    generate(tmp_path, "typescript-fetch")
    # Apart from the package, as it runs only on TypeScript 5.
    run(tmp_path, "npx", "--yes", "openapi-typescript@7.13.0", spec.FILE, "--output", "schema.ts")
    # Written out as literals, so that the compiler checks each call against the types.
    lines = ['import createClient from "openapi-fetch";', 'import type { paths } from "./schema";']
    lines += ["const client = createClient<paths>({ baseUrl: process.argv[2] });", "(async () => {"]
    for call in calls:
        options = {"params": {place: values for place, values in call["places"].items() if values}}
        options |= {"body": call["body"]} if call["body"] else {}
        made = f"await client.{call['method'].upper()}({json.dumps(call['path'])}, {json.dumps(options)})"
        lines.append(f"console.log(JSON.stringify(({made}).data ?? null));")
    (tmp_path / "typed.ts").write_text("\n".join([*lines, "})();"]))
    run(tmp_path, "npx", "tsc")
    for program in "calls.js", "typed.js":
        assert_same_answers(run(tmp_path, "node", f"built/{program}", server.url, sent=calls), calls)


def test_python_by_openapi_generator(server, calls, tmp_path):
    generate(tmp_path, "python")
    program = [sys.executable, HERE / "python" / "by_openapi_generator.py", server.url]
    assert_same_answers(run(tmp_path, *program, sent=calls, PYTHONPATH="generated"), calls)


def test_python_by_openapi_python_client(server, calls, tmp_path):
    command = ["uvx", "openapi-python-client==0.29.1", "generate", "--path", spec.FILE, "--meta", "none"]
    run(tmp_path, *command, "--output-path", "generated")
    program = [sys.executable, HERE / "python" / "by_openapi_python_client.py", server.url]
    assert_same_answers(run(tmp_path, *program, sent=calls, PYTHONPATH="."), calls)
