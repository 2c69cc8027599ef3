import json
import re

import pytest
from playwright.sync_api import expect

from tests.api.playground.steps import MARKUP, add_rule, choose, copied, expect_list, paste, slider, small_request


def test_the_slider_moves_the_list_the_shares_and_the_chart(page):
    paste(page, small_request())
    expect_list(page, "after", "adb")
    expect_list(page, "before", "abc")
    expect(page.locator("td.weight")).to_have_text(["46.9%", "29.6%", "23.5%"])
    expect(page.locator(".move")).to_have_text(["new", "out", "↓1"])
    expect(page.locator("#shares li", has_text="tail")).to_have_text("tail · floor 25%0% → 29.6%")
    expect(page.locator("#verdict")).to_contain_text("Utility kept85.8%")  # 12.26 of 14.29
    expect(page.locator("#frontier .current")).to_have_text("now 25%")
    expect(page.locator("#frontier .refused")).to_have_text("limit 46%")

    box = slider(page).bounding_box()
    slider(page).hover(position={"x": box["width"] * 0.25, "y": 10})
    page.mouse.down()
    slider(page).hover(position={"x": box["width"] * 0.4, "y": 10})
    expect_list(page, "after", "dab")  # while the button is still down
    expect(page.locator("#frontier .current")).to_have_text(f"now {float(slider(page).input_value()):.0%}")


def test_an_infeasible_setting_shows_the_conflict_and_the_closest_list(page):
    request = small_request()
    request["constraints"].insert(0, {"type": "count", "groups": ["head"], "max": 3})
    paste(page, request)
    expect_list(page, "after", "adb")
    slider(page, 2).fill("0.47")
    expect(page.locator("#verdict h2")).to_have_text("No list can keep this rule")
    expect(page.locator(".conflict li")).to_have_text(["Rule 2: At least 47% of exposure for “tail”"])
    expect(page.locator("#verdict p")).to_have_text("The closest list misses Rule 2 (“tail” gets 46.9%).")
    expect(page.locator("th.after")).to_have_text("Closest list")
    expect_list(page, "after", "dab")
    expect(page.locator(".rule .badge")).to_have_text(["✓ Holds", "✕ Missed"])

    page.get_by_label("Edit rule 2").click()
    page.get_by_label("Never bend").check()
    expect(page.locator("#verdict")).to_contain_text("There is no closest list")
    expect(page.locator("#lists")).to_be_hidden()

    slider(page, 2).fill("0.46")
    expect(page.locator("#verdict h2")).to_have_text("Every rule holds")


@pytest.mark.parametrize(
    ("scenario", "first", "beyond"),
    [
        ("The long tail", "Iron Meridian", 0.01),
        ("Artists", "Arlo Venn", 0.01),
        ("Marketplace", "Arc floor lamp", -0.01),
        ("Front page", "Budget vote tonight", 0.01),
    ],
)
def test_each_scenario_holds_up_to_its_charted_limit_and_no_further(page, scenario, first, beyond):
    choose(page, scenario)
    expect(page.locator("td.before .id").first).to_have_text(first)
    expect(page.locator("#verdict")).to_contain_text("rises from")
    limit = int(re.search(r"\d+", page.locator("#frontier .refused").text_content())[0]) / 100
    slider(page).fill(f"{limit + beyond:.2g}")
    expect(page.locator("#verdict h2")).to_contain_text("No list can keep")
    slider(page).fill(f"{limit:.2g}")
    expect(page.locator("#verdict h2")).to_have_text("Every rule holds")


def test_rules_are_added_edited_and_removed(page):
    paste(page, small_request())
    expect_list(page, "after", "adb")
    pin = add_rule(page, "Pinned item")
    pin.get_by_role("radio", name="c").check()
    pin.get_by_label("Rank").fill("3")
    expect_list(page, "after", "adc")

    page.get_by_label("Edit rule 1").click()
    page.get_by_role("checkbox", name="tail").uncheck()
    expect(page.locator("#verdict")).to_contain_text("Rule 1 is left out. It needs a group.")
    page.get_by_label("Remove rule 1").click()
    expect_list(page, "after", "abc")
    expect(page.locator("#frontier")).to_contain_text("Add a rule with an alpha")
    page.locator("#length input").fill("4")
    expect_list(page, "after", "abcd")


def test_every_kind_of_rule_starts_as_one_that_the_server_accepts(page):
    choose(page, "Marketplace")
    for _ in range(3):
        page.get_by_label("Remove rule 1").click()
    kinds = page.locator("#add-rule [label=Rules] option").all_text_contents()
    assert len(kinds) == 9
    for kind in kinds:
        expect(page.locator("#verdict h2")).to_have_text("No rules yet")
        expect(add_rule(page, kind).locator(".badge")).to_have_text(re.compile("✓ Holds|Applied"))
        page.get_by_label("Remove rule 1").click()


def test_markup_in_ids_labels_and_errors_stays_text(page):
    request = small_request(ids=["a", "b", "c", MARKUP], tail=MARKUP)
    request["constraints"][0]["name"] = MARKUP
    paste(page, request)
    expect_list(page, "after", ["a", MARKUP, "b"])
    page.get_by_label("Edit rule 1").click()
    slider(page).fill("0.9")
    for place in ("#shares", ".conflict", ".rule h3", ".sentence", "#rules .ticks", "td.after .groups >> nth=0"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("main img, main b")).to_have_count(0)

    paste(page, small_request(ids=["<b>x</b>"] * 4))
    expect(page.locator("#own-form .notice")).to_contain_text("<b>x</b>")
    expect(page.locator("#lists")).to_be_hidden()
    expect(page).to_have_title("fairslate playground")


def test_malformed_json_gets_the_servers_explanation(page, server):
    text = '{"k": 3,\n "candidates": [{"id": 1, "score": NaN}]}'
    paste(page, text)
    expect(page.locator("#own-form .notice p")).to_have_text(
        server.client.post("/rerank", content=text).json()["detail"]
    )


def test_columns_with_a_stored_policy_and_collection_are_coloured_and_editable(page, server):
    items = [{"id": 2**60 + row, "attributes": {"plays": plays}} for row, plays in enumerate((90, 80, 70, 1))]
    groups = {"niche": {"attribute": "plays", "lt": 10}}
    policy = {"k": 3, "collection": "playground", "constraints": [{"type": "ME", "groups": ["niche"], "alpha": 0.25}]}
    server.client.put("/collections/playground", json={"items": items, "groups": groups}).raise_for_status()
    server.client.put("/policies/playground", json=policy).raise_for_status()
    a, b, _, d = ids = [item["id"] for item in items]

    paste(page, {"policy": "playground", "candidates": {"ids": ids, "scores": [8, 6, 5, 2]}})
    expect_list(page, "after", [a, d, b])
    expect(page.locator("td.after .groups")).to_have_text(["", "niche", ""])
    slider(page).fill("0.4")
    expect_list(page, "after", [d, a, b])
    assert server.client.get("/policies/playground").json()["constraints"] == policy["constraints"]


def test_a_late_answer_is_not_drawn_over_a_newer_one(page):
    paste(page, small_request())
    expect_list(page, "after", "adb")
    held = []
    page.route("**/rerank", lambda route: held.append(route), times=1)
    with page.expect_request("**/rerank"):
        slider(page).fill("0")
    slider(page).fill("0.4")
    expect_list(page, "after", "dab")
    held[0].fulfill(response=held[0].fetch())
    assert json.loads(held[0].request.post_data)["constraints"][0]["alpha"] == 0
    assert '"alpha": 0.4' in copied(page, "#rerank", "curl")  # by now the late answer would have been drawn
    assert page.locator("td.after .id").all_text_contents() == list("dab")
