import re
import subprocess
import sys
from pathlib import Path

import yaml

from fairslate.api.settings import Settings, variable
from tests.api import spec
from tests.server import running_server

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
        assert re.match("/[^/]", asset)
        assert server.client.get(asset).is_success


def test_the_manual_lists_every_setting():
    manual = (spec.FILE.parent / "docs" / "operations.md").read_text()
    assert [name for name in map(variable, Settings.model_fields) if f"`{name}`" not in manual] == []


def test_schemathesis_finds_no_fault_and_no_answer_outside_the_spec(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    (tmp_path / "schemathesis.toml").write_text(FUZZING_SETTINGS)
    (tmp_path / "hooks.py").write_text(FUZZING_HOOKS)
    with running_server(max_timeout_ms=2000) as server:
        server.client.put("/collections/fuzzed", json={"items": []}).raise_for_status()
        command = [Path(sys.executable).with_name("schemathesis"), "run", spec.FILE, "--url", server.url]
        command += ["--checks", checks, "--seed", "1", "--phases", "examples,fuzzing", "--max-examples", "20"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
