"""The manual's examples do what it says. A curl command gets the JSON after it, apart from what that leaves out."""

import ast
import json
import re
import shlex
import subprocess
import sys
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest

from tests.server import LEAN, running_server

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "docs/tutorial.md", "docs/rerank.md", "docs/recipes.md", "docs/collections.md"]
EXAMPLE = re.compile(r"```(?:sh|bash)\n(curl [^`]*)```\s*```json\n([^`]*)```")


@pytest.fixture(scope="module")
def client():
    with running_server(**LEAN) as server:  # a server of its own, as the pages show version numbers
        yield server.client


def send(client, command):
    words = shlex.split(command.replace("\\\n", ""))
    path = next(found[1] for word in words if (found := re.fullmatch(r"\S*:8000(/\S*)", word)))
    options = dict(pairwise(words))
    body = options.get("-d") or options.get("--json")
    headers = dict(value.split(": ") for flag, value in pairwise(words) if flag == "-H")
    return client.request(options.get("-X", "POST" if body else "GET"), path, content=body, headers=headers)


def as_shown(answer, shown):
    """The answer cut down to the fields shown, and rounded to the digits shown."""
    if isinstance(shown, dict) and isinstance(answer, dict):
        return {key: shown[key] if key == "took_ms" else as_shown(answer[key], shown[key]) for key in shown}
    if isinstance(shown, list) and isinstance(answer, list):
        return [as_shown(*pair) for pair in zip(answer, shown, strict=True)]
    if isinstance(shown, Decimal) and isinstance(answer, float | int):
        return Decimal(answer).quantize(shown)
    return answer


@pytest.mark.parametrize("page", PAGES)
def test_each_example_gets_the_answer_shown(client, page):
    examples = EXAMPLE.findall((ROOT / page).read_text("utf-8"))
    assert examples
    for command, text in examples:
        shown = json.loads(text, parse_float=Decimal)
        answer = send(client, command).json()
        assert as_shown(answer, shown) == shown, command


def run_python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_ends_in_a_kept_contract(client):
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    for command, _ in EXAMPLE.findall(page):
        send(client, command).raise_for_status()
    (program,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    changes = {
        "Client()": f"Client('{client.base_url}')",
        "import fairslate": "import fairslate; random.seed(0)",
        "seconds=20": "seconds=5",
        "seconds=23": "seconds=6",
    }
    for shown, quicker in changes.items():
        assert shown in program
        program = program.replace(shown, quicker)
    (account,) = ast.literal_eval(run_python("-c", program))
    assert (account["group"], account["status"]) == ("label=birch", "kept")
    assert 0.1 <= account["delivered"] < 0.13


def test_the_marketplace_example_reports_every_account(client):
    _, _, *lines = run_python(ROOT / "examples" / "marketplace.py", client.base_url, 1).splitlines()
    rows = [line.split() for line in lines]
    assert {name for name, *_ in rows} == {"small-sellers", "hazel-campaign", "launches", "alder-cap", "yew-oversold"}
    assert rows[-1][:3] + rows[-1][-1:] == ["yew-oversold", "seller=yew", "0.1", "missed"]
