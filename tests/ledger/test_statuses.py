"""A status names the real cause, and never calls a promise kept for want of anything to count."""

from datetime import timedelta

import fairslate
from fairslate.domain.contracts import Contract
from fairslate.ledger.standing import describe
from fairslate.ledger.terms import Signed, empty_statement
from tests.ledger.test_pacer import END, PERIOD, START, K, floor, run, traffic


def test_a_floor_with_no_lists_is_missed_and_a_cap_is_kept():
    cap = {"type": "max_exposure", "groups": ["seller=0"], "alpha": 0.1}
    pacer = fairslate.Pacer({"floor": PERIOD | floor(0, 0.1), "cap": PERIOD | cap})
    statuses = {name: report["status"] for name, report in pacer.contracts(END).items()}
    assert statuses == {"floor": "missed", "cap": "kept"}


def test_names_that_match_no_candidate_are_reported():
    contracts = {
        "by": {"type": "count", "by": "seler", "min": 5},
        "each": {"type": "count", "groups": ["evn"], "each": "id", "min": 1},
        "cap": {"type": "count", "groups": ["seler=1", "seller=2"], "max": 500},
        "ban": {"type": "count", "groups": ["seller=3"], "max": 0},
    }
    reports, _, _ = run(contracts, traffic(60))
    assert reports["by"]["status"] == "missed"
    assert {name: report.get("warning") for name, report in reports.items()} == {
        "by": "no candidate has had a value for 'seler'",
        "each": "no candidate inside 'evn' has had a value for 'id'",
        "cap": "no list has had a candidate of 'seler=1'",
        "ban": None,
    }


def test_a_floor_that_yields_to_a_higher_priority_is_behind_and_not_starved():
    pacer = fairslate.Pacer({"high": PERIOD | floor(2, 0.65, priority=1), "low": PERIOD | floor(3, 0.65)})
    for candidates, time in list(traffic(200))[:120]:
        pacer.rerank(candidates, time=time, k=K)
    assert {name: report["status"] for name, report in pacer.contracts().items()} == {
        "high": "on_track",
        "low": "behind",
    }


def test_stored_totals_with_no_forecast_are_projected_at_the_rate_so_far():
    period = {"start": START.isoformat(), "end": END.isoformat()}
    contract = Contract(type="count", groups=["a"], min=100, **period)
    now = (START + timedelta(hours=1)).timestamp()
    statement = empty_statement(Signed("c", contract), contract.life, now)
    statement.term["lists"], statement.accounts["impressions"] = 200, 60
    for rate in ("natural_rate", "lowest_rate", "highest_rate", "best_rate"):
        statement.accounts[rate] = 0.3
    (account,) = describe(statement, now)["accounts"]
    assert (account["status"], account["projected"]) == ("on_track", 120)
