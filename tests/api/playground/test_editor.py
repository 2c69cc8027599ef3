"""Nothing that a visitor enters is lost, and every kind of rule and group can be made."""

import json
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.api.playground.steps import (
    add_rule,
    choose,
    copied,
    expect_list,
    expect_verdict,
    paste,
    slider,
    small_request,
)


def test_edits_after_a_paste_outlast_a_run_another_tab_a_reload_and_back(page, server):
    def expect_the_edit():
        expect(page.locator(".sentence")).to_have_text("At least 40% of exposure for “tail”")
        expect_list(page, "after", "dab")
        expect(page.get_by_role("radio", name="Your own request")).to_be_checked()
        expect(page.get_by_label("Query")).to_have_value("zebra")
        expect(page.locator("#forecast h2")).to_have_text("Nothing matches this query")

    page.get_by_label("Query").fill("zebra")
    paste(page, small_request())
    expect_list(page, "after", "adb")
    slider(page).fill("0.4")
    with page.expect_response(lambda response: '"Rule 1"' not in (response.request.post_data or '"Rule 1"')):
        page.get_by_role("button", name="Run this request").click()
    assert json.loads(page.locator("#own-text").input_value())["constraints"][0]["alpha"] == 0.4
    expect_the_edit()
    choose(page, "Artists")
    slider(page).fill("0.2")
    choose(page, "Your own request")
    expect_the_edit()
    page.reload()
    expect_the_edit()
    page.goto(f"{server.url}/static/icon.svg")
    page.go_back()
    expect_the_edit()

    choose(page, "Artists")
    expect(slider(page)).to_have_value("0.2")
    page.get_by_role("button", name="Start over").click()
    expect(slider(page)).to_have_value("0.6")


def test_a_paste_straight_after_an_edit_replaces_the_whole_text(page):
    choose(page, "Your own request")
    page.clock.install(time=0)
    page.clock.pause_at(60)
    slider(page).fill("0.4")
    page.locator("#own-text").fill("{}")
    expect(page.locator("#own-text")).to_have_value("{}")


def test_text_that_was_not_run_locks_the_rules_and_is_kept(page):
    choose(page, "Your own request")
    page.locator("#own-text").fill('{"k": ')
    page.reload()
    expect(page.locator("#own-text")).to_have_value('{"k": ')
    expect(page.locator("#rerank .workbench")).to_have_attribute("inert", "")
    page.get_by_role("button", name="discard your changes").click()
    slider(page).fill("1")
    expect_verdict(page, "No list can keep this rule")


def test_a_double_click_removes_one_rule_and_undo_brings_it_back(page):
    paste(
        page, small_request() | {"constraints": small_request(0.1)["constraints"] + small_request(0.2)["constraints"]}
    )
    both = [f"At least {alpha}% of exposure for “tail”" for alpha in (10, 20)]
    expect(page.locator(".rule .badge")).to_have_text(["✓ Holds"] * 2)
    page.get_by_label("Remove rule 1").dblclick()
    expect(page.locator(".sentence")).to_have_text(both[1:])
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".sentence")).to_have_text(both)


def test_a_rule_that_cannot_be_sent_is_set_aside_by_name(page):
    def expect_aside(card, why, ids):
        expect(card.locator(".remark")).to_have_text(why)
        expect(card.locator(".badge")).to_have_text("Not applied")
        expect(page.locator("#verdict .warn h2")).to_have_text("Rule 2 cannot be applied")
        expect_list(page, "after", ids)

    paste(page, small_request() | {"constraints": [{"type": "pin", "id": "d", "rank": 1}]})
    expect_list(page, "after", "dab")
    pin = add_rule(page, "Pinned item")
    expect_list(page, "after", "dca")
    pin.get_by_label("Rank").fill("1")
    expect_aside(pin, "Rule 1 already pins another item to rank 1.", "dab")
    pin.get_by_label("Rank").fill("4")
    expect_aside(pin, "The list ends at rank 3.", "dab")
    page.get_by_label("Remove rule 2").click()
    count = add_rule(page, "Number of items")
    count.get_by_label("At least").fill("3")
    expect_aside(count, "“At least” 3 is more than “at most” 2.", "dab")


def test_any_of_many_long_ids_can_be_pinned_and_told_apart(page):
    ids = [f"https://shop.example/catalogue/lamps/{row}/details/index.html" for row in range(500)]
    paste(page, {"k": 3, "candidates": {"ids": ids, "scores": list(range(500, 0, -1))}})
    expect_list(page, "after", ["…0…", "…1…", "…2…"])
    pin = add_rule(page, "Pinned item")
    pin.get_by_label("Search: Item").fill("/321/")
    pin.get_by_role("radio").check()
    expect_list(page, "after", ["…321…", "…0…", "…1…"])
    page.locator("td.after .item").first.click()
    expect(page.get_by_role("dialog").locator("h2")).to_have_text(ids[321])


def test_a_rule_says_what_it_costs_and_an_item_why_it_moved(page):
    paste(page, small_request())
    expect_list(page, "after", "adb")
    expect(page.locator(".cost")).to_have_text("Costs 14.2%")
    expect(page.locator("td.after .because")).to_have_text(["rule 1"] * 2)
    page.locator("td.after .item").nth(1).click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "It came in at rank 2 because of:Rule 1: At least 25% of exposure for “tail”"
    )


def test_boosts_a_limit_on_loss_and_ranks(page):
    paste(page, small_request() | {"constraints": []})
    expect_list(page, "after", "abc")
    add_rule(page, "Boost").get_by_label("Amount").fill("10")
    expect_list(page, "after", "dab")
    expect(page.locator("td.after .because").first).to_have_text("rule 1")
    expect(page.locator("#verdict")).to_contain_text("proven optimal for the boosted scores")

    add_rule(page, "Limit on loss").get_by_role("slider").fill("0.12")  # d at rank 3 costs 10.5%, at rank 2 14.2%
    expect_list(page, "after", "abd")
    expect(page.locator("#verdict")).to_contain_text("The limit on loss holds the boosts back.")
    page.get_by_label("Remove rule 2").click()

    exclusion = add_rule(page, "Exclusion")
    exclusion.get_by_role("checkbox", name="a", exact=True).uncheck()
    exclusion.get_by_role("checkbox", name="tail").check()
    exclusion.get_by_label("To rank").fill("1")
    expect(exclusion.locator(".sentence")).to_have_text("Leave out “tail”, at rank 1")
    expect_list(page, "after", "adb")
    code = copied(page, "#rerank", "curl")
    assert '"boosts": {"tail": 10}' in code
    assert '"ranks": [1, 1]' in code


def test_groups_by_score_rank_and_date(page):
    request = small_request() | {"constraints": []}
    now = datetime.now(UTC)
    for candidate, days in zip(request["candidates"], (400, 3, 30, 500), strict=True):
        candidate["attributes"] = {"listed": (now - timedelta(days)).date().isoformat()}
    paste(page, request)
    expect_list(page, "after", "abc")
    group = page.locator("#groups > li")
    for kind, label, value, words, left in [
        ("Group by score", "Below", "5.5", "score below 5.5", "ab"),
        ("Group by original rank", "At most", "1", "original rank at most 1", "bcd"),
        ("Group of recent items", "Days back", "60", "“listed” within the last 60 days", "ad"),
        ("Group by date", "Before", f"{now - timedelta(100):%F}", f"“listed” before {now - timedelta(100):%F}", "bc"),
    ]:
        add_rule(page, kind)
        group.get_by_label(label, exact=True).fill(value)
        expect(group.locator(".sentence")).to_have_text(f"Items with {words}")
        exclusion = add_rule(page, "Exclusion")
        group.get_by_label("Name").fill("mine")
        page.keyboard.press("Enter")
        expect(exclusion.locator(".sentence")).to_have_text("Leave out “mine”")
        expect_list(page, "after", left)
        page.get_by_label("Remove rule 1").click()
        page.get_by_label("Remove group mine").click()


def test_on_a_phone_the_result_is_in_view_while_a_slider_moves(page):
    page.set_viewport_size({"width": 375, "height": 600})
    choose(page, "Marketplace")
    for section, control, value, words in [
        ("#rerank", slider(page), "0.05", "No list can keep"),
        ("#predict", page.get_by_label("Floor for each group"), "0", "likely to hold"),
    ]:
        control.evaluate("element => element.scrollIntoView({block: 'center'})")
        control.fill(value)
        expect(page.locator(f"{section} .glance")).to_contain_text(words)
        expect(page.locator(f"{section} .glance")).to_be_in_viewport(ratio=1)
        expect(control).to_be_in_viewport(ratio=1)
