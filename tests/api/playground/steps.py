"""What a visitor does and sees."""

import json

from playwright.sync_api import expect

READ_KEY, ADMIN_KEY = "open-$esame", "writes"
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>&amp;</b>"


def choose(page, scenario):
    page.locator("#scenarios").get_by_text(scenario, exact=True).click()


def paste(page, request):
    choose(page, "Your own request")
    page.locator("#own-text").fill(request if isinstance(request, str) else json.dumps(request))
    page.get_by_role("button", name="Run this request").click()


def add_rule(page, kind):
    """Returns the card of the newest rule."""
    page.get_by_label("Another rule").select_option(kind)
    page.get_by_role("button", name="Add", exact=True).click()
    return page.locator("#rules > li").last


def slider(page, rule=1):
    return page.get_by_role("slider", name=f"Alpha of rule {rule}")


def expect_verdict(page, title):
    expect(page.locator("#verdict h2")).to_have_text(title)


def expect_list(page, side, ids):
    expect(page.locator(f"td.{side} .id")).to_have_text([str(each) for each in ids])


def copied(page, section, kind):
    page.evaluate("navigator.clipboard.writeText('')")
    page.locator(section).get_by_role("button", name=f"Copy as {kind}").click()
    expect(page.locator(f"{section} .copy [role=status]")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def small_request(alpha=0.25, ids="abcd", tail="tail"):
    """Of three ranks, the one tail item can have 46.9% of the exposure in the first and 29.6% in the second."""
    groups = ["head", "head", "head", tail]
    return {
        "k": 3,
        "constraints": [{"type": "ME", "groups": [tail], "alpha": alpha}],
        "candidates": [
            {"id": each, "score": score, "groups": [group]}
            for each, score, group in zip(ids, (8, 6, 5, 2), groups, strict=True)
        ],
    }
