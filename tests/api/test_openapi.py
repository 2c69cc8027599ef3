import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from fairslate.api.openapi import glossary
from fairslate.api.openapi.unions import NULL
from fairslate.api.settings import Settings, variable
from tests.api import spec
from tests.server import LEAN, running_server

FUZZING_SETTINGS = """
hooks = "hooks"
[[operations]]
include-path-regex = "/items"
parameters = { name = "fuzzed" }
"""
FUZZING_HOOKS = """
import schemathesis
schemathesis.serializer.alias("application/x-ndjson", "text/plain")
"""


def test_the_file_is_what_the_code_generates_and_serves(server):
    assert spec.FILE.read_text() == spec.generated(), "run: uv run python -m tests.api.spec"
    assert yaml.load(spec.FILE.read_text(), yaml.CSafeLoader) == server.client.get("/openapi.json").json()


def test_no_reference_dangles(server):
    answer = server.client.get("/openapi.json")
    references = set(re.findall(r'"(#/[^"]*)"', answer.text))
    components = answer.json()["components"]
    assert references == {f"#/components/schemas/{name}" for name in components["schemas"]}


def nodes_of(node):
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from nodes_of(child)


def test_it_is_valid_and_so_are_its_examples():
    document = spec.document()
    validate(document)
    for content in (node for node in nodes_of(document["paths"]) if "schema" in node and "examples" in node):
        for example in content["examples"].values():
            Draft202012Validator({**document, **content["schema"]}).validate(example["value"])


@pytest.mark.parametrize(("sent", "is_valid"), [("a", True), (7, True), (1.5, False), (None, False), ([], False)])
def test_what_generators_take_for_any_value_is_still_exact(sent, is_valid):
    assert Draft202012Validator(spec.document()["components"]["schemas"]["ItemId"]).is_valid(sent) == is_valid


def test_every_field_and_parameter_is_described():
    document = spec.document()
    schemas = document["components"]["schemas"]
    fields = {(kind, name): field for kind in schemas for name, field in schemas[kind].get("properties", {}).items()}
    for operation in (node for node in nodes_of(document["paths"]) if "operationId" in node):
        fields |= {(operation["operationId"], each["name"]): each for each in operation["parameters"]}
    assert [name for name, field in fields.items() if not field.get("description")] == [], "see openapi/glossary.py"
    assert {kind for kind, _ in glossary.FIELDS if not kind.endswith("Group")} | set(glossary.TYPES) <= {"", *schemas}


def test_it_declares_no_default_and_leaves_no_union_for_a_generator_to_name():
    document = spec.document()
    named = [id(part) for schema in document["components"]["schemas"].values() for part in (schema, schema.get("else"))]
    for node in nodes_of(document):
        assert "default" not in node
        if id(node) not in named:
            assert "oneOf" not in node
            assert node.get("anyOf", [None, NULL])[1:] == [NULL]


def test_null_for_an_optional_list_or_object_leaves_it_out(server):
    document = spec.document()
    schemas = document["components"]["schemas"]

    def with_nulls(value, schema):
        """What a client sends that writes each nullable field."""
        schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        if "anyOf" in schema or "discriminator" in schema:
            choice = (
                schema["anyOf"][0] if "anyOf" in schema else {"$ref": schema["discriminator"]["mapping"][value["type"]]}
            )
            return with_nulls(value, choice)
        if isinstance(value, list) and "items" in schema:
            return [with_nulls(each, schema["items"]) for each in value]
        if not isinstance(value, dict) or schema.get("type") != "object":
            return value
        fields = schema.get("properties", {})
        sent = {name: with_nulls(value[name], fields.get(name, schema["additionalProperties"])) for name in value}
        return {name: None for name in fields if NULL in fields[name].get("anyOf", ())} | sent

    for operation, example in spec.operations_and_examples(document):
        if "json" in example:
            example["json"] = with_nulls(
                example["json"], operation["requestBody"]["content"]["application/json"]["schema"]
            )
        answer = server.client.request(**example)
        assert answer.is_success, answer.text
        assert '"code":"invalid_request"' not in answer.text  # in an entry of a batch


def test_every_example_works_in_the_order_of_the_page(server):
    document = server.client.get("/openapi.json").json()
    tried = set()
    for example in spec.examples(document):
        answer = server.client.request(**example)
        assert answer.is_success, answer.text
        tried.add((example["method"], example["url"]))
    assert len(tried) == sum(map(len, document["paths"].values()))


def test_swagger_ui_needs_no_other_host(server):
    assets = re.findall(r'(?:src|href)="([^"]+)"', server.client.get("/docs").text)
    assert any("swagger-ui-bundle" in asset for asset in assets)
    for asset in assets:
        assert re.match(r"[\w-]+/", asset)
        assert server.client.get(asset).is_success


def test_the_manual_lists_every_setting():
    manual = (spec.FILE.parent / "docs" / "operations.md").read_text()
    assert [name for name in map(variable, Settings.model_fields) if f"`{name}`" not in manual] == []


def test_schemathesis_finds_no_fault_and_no_answer_outside_the_spec(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    (tmp_path / "schemathesis.toml").write_text(FUZZING_SETTINGS)
    (tmp_path / "hooks.py").write_text(FUZZING_HOOKS)
    with running_server(max_timeout_ms=2000, **LEAN) as server:
        server.client.put("/collections/fuzzed", json={"items": []}).raise_for_status()
        command = [Path(sys.executable).with_name("schemathesis"), "run", spec.FILE, "--url", server.url]
        command += ["--checks", checks, "--seed", "1", "--phases", "examples,fuzzing", "--max-examples", "20"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
