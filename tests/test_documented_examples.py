"""Each curl command in the docs that is followed by JSON gets that answer, apart from what the page leaves out."""

import json
import re
import shlex
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest

from tests.server import running_server

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "docs/tutorial.md", "docs/rerank.md", "docs/recipes.md", "docs/collections.md"]
EXAMPLE = re.compile(r"```(?:sh|bash)\n(curl [^`]*)```\s*```json\n([^`]*)```")


@pytest.fixture(scope="module")
def client():
    with running_server() as server:  # a server of its own, as the pages show version numbers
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
