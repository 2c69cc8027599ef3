import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.api.playground.steps import READ_KEY, copied, expect_list, paste, small_request

RUNNERS = {"curl": ["sh"], "Python": [sys.executable, "-"]}
AWKWARD = "it's \"$HOME\" `touch made` $(touch made) !! \\n \\ {x} %s\nJSON\n'''é😀\x1b[0m\x9b\u202e"


def run(kind, code, folder, **variables):
    env = {**os.environ, "NO_PROXY": "*", "no_proxy": "*", **variables}
    done = subprocess.run(RUNNERS[kind], input=code.encode(), cwd=folder, env=env, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert not list(folder.iterdir())
    return json.loads(done.stdout)


@pytest.mark.parametrize("kind", RUNNERS)
def test_copied_code_runs_and_keeps_every_character_and_digit(page, kind, tmp_path):
    request = small_request(ids=[2**63 - 1, "true", "c", AWKWARD], tail=AWKWARD) | {"allow_short": False}
    request["candidates"][0]["attributes"] = {"__proto__": None, AWKWARD: [True, 1e-7]}
    paste(page, request)
    expect(page.locator("td.after .id").first).to_have_text(str(2**63 - 1))
    code = copied(page, "#rerank", kind)
    assert code.replace("\n", "").isprintable()
    answer = run(kind, code, tmp_path)
    assert [each["id"] for each in answer["results"]] == [2**63 - 1, AWKWARD, "true"]
    assert list(answer["groups"]) == [AWKWARD]

    page.get_by_label("Query").fill("coffee's `farming` $(touch made)")
    answer = run(kind, copied(page, "#predict", kind), tmp_path)
    assert {"coffe", "farm", "touch"} <= set(answer["terms"])
    assert len(answer["outlook"]) == 4


def test_without_a_clipboard_the_code_is_shown(page):
    code = copied(page, "#rerank", "curl")
    page.evaluate("delete Navigator.prototype.clipboard")  # as on plain HTTP
    page.locator("#rerank").get_by_role("button", name="Copy as curl").click()
    expect(page.get_by_role("dialog").get_by_label("Code")).to_have_value(code)


def test_the_page_asks_for_the_key_and_copied_code_reads_it_from_the_environment(tab, keyed_server, tmp_path):
    tab.goto(keyed_server.url)
    expect(tab.locator("#outcome > .status")).to_contain_text("Waiting for the key")
    expect(tab.get_by_label("API key")).to_be_focused()
    tab.keyboard.type("wrong ключ\n")
    expect(tab.get_by_text("The server did not accept that key.")).to_be_visible()
    tab.keyboard.type(f"{READ_KEY}\n")
    expect(tab.locator("#verdict h2")).to_have_text("Every rule holds")
    expect(tab.locator("#forecast table")).to_be_visible()
    expect(tab.locator("#key-form")).to_be_hidden()

    paste(tab, small_request())
    expect_list(tab, "after", "adb")
    for kind in RUNNERS:
        code = copied(tab, "#rerank", kind)
        assert READ_KEY not in code
        assert run(kind, code, tmp_path, FAIRSLATE_API_KEY=READ_KEY)["status"] == "optimal"
