"""What the verdict says must be so, and what had no effect must be said."""

from math import log2

from playwright.sync_api import expect

from tests.api.playground.steps import (
    add_rule,
    choose,
    expect_list,
    expect_verdict,
    paste,
    slider,
    small_request,
)


def utility(*scores):
    return sum(score / log2(rank + 1) for rank, score in enumerate(scores, 1))


def test_an_exclusion_is_measured_against_the_list_with_no_rules(page):
    page.get_by_label("Remove rule 1").click()
    expect_verdict(page, "No rules yet")
    plain = page.locator("td.after .id").all_text_contents()
    add_rule(page, "Exclusion").get_by_role("checkbox", name="Blockbusters").check()
    expect(page.locator("#verdict")).to_contain_text("Utility kept52.9%")
    expect(page.locator("#verdict")).to_contain_text("Only 6 of the 10 ranks could be filled.")
    expect(page.locator("#verdict")).not_to_contain_text("costs nothing")
    expect_list(page, "before", plain)
    expect(page.locator("#shares .change")).to_have_text(["93.4% → 0%", "6.6% → 100%"])


def test_a_pin_costs_something_in_the_verdict_and_in_the_chart(page):
    request = small_request(alpha=0)
    request["constraints"].append({"type": "pin", "id": "d", "rank": 1})
    paste(page, request)
    expect_list(page, "after", "dab")
    expect_list(page, "before", "abc")
    kept = utility(2, 8, 6) / utility(8, 6, 5)
    expect(page.locator("#verdict")).to_contain_text(f"Utility kept{kept:.1%}")

    expect(page.locator("#frontier .chart > text").first).to_have_text("100%")
    expect(page.locator("#frontier .chart > text").nth(1)).to_have_text("90%")
    full, ninety = (line.bounding_box()["y"] for line in page.locator("#frontier .grid").all()[:2])
    curve = page.locator("#frontier .curve").bounding_box()
    assert abs(1 - 0.1 * (curve["y"] - full) / (ninety - full) - kept) < 0.01


def test_negative_scores_give_a_loss_and_no_percentage(page):
    request = small_request()
    for candidate in request["candidates"]:
        candidate["score"] -= 7
    paste(page, request)
    expect(page.locator("#verdict")).to_contain_text(f"Utility lost{utility(8, 6, 5) - utility(8, 2, 6):.2f}")
    expect(page.locator("#frontier figcaption")).to_contain_text("The utility lost at each alpha")
    expect(page.locator("#outcome")).not_to_contain_text("tility kept")


def test_unknown_ids_names_that_match_nothing_and_skipped_parts_are_named(page, server):
    items = [{"id": each} for each in "abd"]
    server.client.put("/collections/playground-known", json={"items": items}).raise_for_status()
    rules = [
        {"type": "ME", "groups": ["tail", "nobody"], "alpha": 0.25, "if_absent": "skip"},
        {"type": "exclude", "groups": ["recalled"], "ids": ["zz"]},
    ]
    paste(page, small_request() | {"collection": "playground-known", "constraints": rules})
    expect(page.locator("#rules .badge")).to_have_text(["Partly skipped", "✓ Holds"])
    expect(page.locator("#verdict .warn h2")).to_have_text("Every rule that applies holds")
    expect(page.locator("#verdict .cautions li")).to_have_text(
        [
            "Rule 1 is partly skipped. There is no candidate for “nobody”.",
            "Nothing matches “nobody” or “recalled”.",
            "No candidate has the id “zz”.",
            "The collection “playground-known” does not know 1 id: “c”.",
        ]
    )


def test_groups_stay_when_no_rule_names_them(page):
    choose(page, "Marketplace")
    for _ in range(3):
        page.get_by_label("Remove rule 1").click()
    expect_verdict(page, "No rules yet")
    expect(page.locator("#shares .group")).to_have_text(["Brightco", "Halden", "Moss"])
    expect(page.locator("td.after .group")).to_have_count(10)


def test_a_request_that_hangs_takes_the_last_verdict_down(page):
    page.clock.install()
    page.route("**/rerank", lambda route: None, times=1)
    with page.expect_request("**/rerank"):
        slider(page).fill("1")
    page.clock.fast_forward(5000)
    expect(page.locator("#outcome > .status")).to_contain_text("No answer yet")
    expect(page.locator("#verdict")).to_be_hidden()
    expect(page.locator(".rule .badge")).to_be_hidden()
    page.get_by_role("button", name="Try again").click()
    expect_verdict(page, "No list can keep this rule")
