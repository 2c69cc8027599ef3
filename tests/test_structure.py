"""Promises that the architecture page makes about the code."""

import ast
import asyncio
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import httpx
import pytest

import fairslate
from fairslate.api.app import routed_app
from fairslate.api.lanes import Lanes
from fairslate.api.routes import examples
from fairslate.api.settings import Settings
from fairslate.domain.rules import Constraint, Rule

SOURCE = Path(fairslate.__file__).parent
TREES = {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}
RULES = get_args(get_args(Constraint)[0])


def kinds_of(base):
    return [kind for child in base.__subclasses__() for kind in (child, *kinds_of(child))]


def test_no_class_name_stands_for_two_things():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_every_rule_type_is_complete_and_can_be_sent():
    assert {kind for kind in kinds_of(Rule) if not kind.__subclasses__()} == set(RULES)
    assert [kind for kind in RULES if kind.__abstractmethods__] == []
    assert [kind for kind in RULES if ("alpha" in kind.model_fields) != (kind.idle_alpha is not None)] == []


def test_only_the_compiler_and_the_checker_ask_which_type_a_rule_is():
    classes = {kind.__name__ for kind in kinds_of(Rule)}
    tags = {get_args(kind.model_fields["type"].annotation)[0] for kind in RULES}

    def asks(node):
        if isinstance(node, ast.ImportFrom):
            return node.module == "fairslate.domain.rules" and not classes.isdisjoint(each.name for each in node.names)
        parts = list(ast.walk(node)) if isinstance(node, ast.Compare | ast.Match) else []
        reads_type = any(getattr(part, "attr", None) == "type" for part in parts)
        return reads_type and any(isinstance(part, ast.Constant) and part.value in tags for part in parts)

    asking = {path for path, tree in TREES.items() if any(map(asks, ast.walk(tree)))}
    assert asking == {"service/compiler.py", "service/checker.py"}


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [("/rerank", examples.FLOORS, "optimal"), ("/predict-exposure", examples.PREDICT["GEP by region"], "ok")],
)
def test_the_endpoints_with_a_shortcut_work_without_it(path, body, status):
    app, lanes = routed_app(), Lanes(Settings())
    lanes.starting = None

    async def plain(scope, receive, send):
        await app({**scope, "state": {"lanes": lanes}}, receive, send)

    async def post():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(plain), base_url="http://localhost") as client:
            return await client.post(path, json={**body, **({"timeout_ms": 60_000} if path == "/rerank" else {})})

    try:
        assert asyncio.run(post()).json()["status"] == status
    finally:
        lanes.close()


def test_a_log_that_nobody_reads_holds_nothing_up():
    program = """
from fairslate.api.telemetry import logs
import os, time
logs.start("info")
for number in range(3 * logs.MAX_PENDING):
    logs.write("info", "x" * 100)
    time.sleep(0.2 * (number == 5000))
logs.finish()
os.write(1, b"%d" % (len(logs._pending) == logs.MAX_PENDING))
os._exit(0)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read() == b"1"
