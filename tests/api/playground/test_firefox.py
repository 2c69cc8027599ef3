import shutil

import pytest

from tests.api.playground.firefox import running_firefox


def test_an_exclusion_is_priced_and_survives_a_reload_and_back_in_firefox(server, tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not on PATH")
    with running_firefox(program, tmp_path) as firefox:

        def expect_the_exclusion():
            firefox.expect(".sentence", "Leave out “Blockbusters” and “Iron Meridian”")
            firefox.expect(".figures div:first-child", "Utility kept52.9%")
            firefox.expect("#forecast h2", "Nothing matches this query")

        firefox.command("Navigate", url=server.url)
        firefox.expect("#verdict h2", "Every rule holds")
        firefox.click(".remove")
        firefox.click("#add-rule option[value=exclude]")
        firefox.click("#add-rule button")
        firefox.click(".tick[title=Blockbusters]")
        firefox.fill("[name=query]", "zebra")
        expect_the_exclusion()
        firefox.command("Refresh")
        expect_the_exclusion()
        firefox.command("Navigate", url=f"{server.url}/static/icon.svg")
        firefox.command("Back")
        expect_the_exclusion()

        firefox.click("nav [href='#contracts']")
        firefox.expect("#accounts:not([aria-busy=true]):has(> .answer:not([hidden])) h2", "Accounts")
