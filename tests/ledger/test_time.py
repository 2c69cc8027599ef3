"""Calendar periods, the forecast of traffic, and the store's spans as they age."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pytest

from fairslate.catalog.store import deliveries, spans
from fairslate.catalog.store.deliveries import Additions, Flush
from fairslate.domain.contracts import Contract
from fairslate.domain.periods import DAY, HOUR, calendar_period, exact_instant, instant_text
from fairslate.ledger import exchange, exposure
from fairslate.ledger.book import Book
from fairslate.ledger.posting import Posting
from fairslate.ledger.reports import ExposureQuery, exposure_report, progress
from fairslate.ledger.terms import Signed
from fairslate.ledger.traffic import Traffic
from tests.catalog.conftest import catalog, database_url, opened, postgres  # noqa: F401

NEW_YEAR = exact_instant("2027-01-01T00:00:00Z")


@pytest.mark.parametrize("name", ["Europe/Paris", "America/Havana", "America/Santiago", "Asia/Kathmandu"])
@pytest.mark.parametrize(("unit", "label"), [("day", "%F"), ("week", "%G %V"), ("month", "%Y %m")])
def test_periods_follow_the_clocks_through_a_year(name, unit, label):
    zone, end = ZoneInfo(name), NEW_YEAR
    while end < NEW_YEAR + 366 * DAY:
        start, end = period = calendar_period(end, unit, zone)
        before, first, last, after = (
            datetime.fromtimestamp(at, zone).strftime(label) for at in (start - 1, start, end - 1, end)
        )
        assert before != first == last != after
        assert calendar_period(start, unit, zone) == calendar_period(end - 1, unit, zone) == period


def test_a_recurring_contract_is_cut_to_its_start_and_end():
    life = {"start": "2027-03-27T12:00:00+01:00", "end": "2027-03-29T06:00:00+02:00"}
    contract = Contract(type="count", by="seller", min=1, every="day", time_zone="Europe/Paris", **life)
    periods = [contract.period_at(at) for at in (0, exact_instant("2027-03-28T12:00:00Z"), 4e9)]
    assert [(end - start) / HOUR for start, end in periods] == [12, 23, 6]


def test_the_forecast_knows_a_quiet_night():
    traffic = Traffic()
    for minute in range(10 * 24 * 60 + 18 * 60):
        traffic.add(now := NEW_YEAR + 60 * minute, 10 if 6 <= minute // 60 % 24 < 20 else 0)
    ((ahead,),) = traffic.forecast(now, np.zeros(1), np.array([now]), np.array([[now + 11 * HOUR]]))
    assert ahead == pytest.approx(2 * 60 * 10, rel=0.05)


def flush_of(number, times, sellers):
    waiting = exposure.WaitingExposure()
    for time, seller in zip(times, sellers, strict=True):
        waiting.add(Posting("home", 1, np.arange(2), np.array([1, 0.5]), 1.5, {"seller": [(seller,), ()]}), time)
    return Flush("writer", number, times[-1], Additions(spans=waiting.rows()))


def report(database, interval=None, zone=UTC, start=0, end=10**11):
    return exposure_report(database, ExposureQuery("home", "seller", start, end, interval, zone, None))


def test_a_flush_counts_once_and_rolling_up_loses_nothing(catalog):  # noqa: F811
    random, database = np.random.default_rng(0), catalog.database
    times = NEW_YEAR + np.sort(random.random(40)) * 3 * DAY
    sellers = random.choice(["a", "é\0", "".join(map(str, range(2000)))], 40).tolist()
    flush = flush_of(1, times.tolist(), sellers)
    assert [deliveries.add(database, flush) for _ in range(2)] == [1, None]
    whole = [(row["group"], row["impressions"], row["share"]) for row in report(database)["rows"]]
    assert sorted(whole) == [
        (seller, sellers.count(seller), sellers.count(seller) / 60) for seller in sorted(set(sellers))
    ]
    nepal = ZoneInfo("Asia/Kathmandu")
    assert {row["start"][10:] for row in report(database, "day", nepal)["rows"]} == {"T00:00:00+05:45"}

    for age, seconds in (0, 900), (7, HOUR), (100, DAY):
        while spans.roll_up(database, NEW_YEAR + age * DAY):
            pass
        assert [(row["group"], row["impressions"], row["share"]) for row in report(database)["rows"]] == whole
        first = report(database, start=times[0], end=times[0] + 1)
        assert first["from"] == instant_text(times[0] // seconds * seconds)
        assert exact_instant(first["to"]) - exact_instant(first["from"]) == seconds
        for interval in "hour", "day", "month":
            rows = report(database, interval, nepal)["rows"]
            assert sum(row["impressions"] for row in rows) == 40
            for row in rows:
                inside = (times >= exact_instant(row["start"])) & (times < exact_instant(row["end"]))
                assert row["impressions"] == sum(seller == row["group"] for seller in np.array(sellers, object)[inside])


def test_values_past_the_limit_are_counted_without_their_names(opened, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(exposure, "MOST_VALUES_WAITING", 2)
    deliveries.add(database := opened(tmp_path).database, flush_of(1, [NEW_YEAR] * 6, "abcdaa"))
    assert {row["group"]: row["impressions"] for row in report(database)["rows"]} == {"a": 3, None: 2, "b": 1}


def test_tidying_removes_deleted_contracts_and_old_marks_alone(catalog):  # noqa: F811
    keys = [(contract, start) for contract in ("kept/1", "gone/1") for start in range(9)]
    rows = Additions(
        [(*key, 1, 2.5) for key in keys],
        [(*key, "a", None, 1, 1, 0) for key in keys],
        marks=[(*key, 0, "m") for key in keys],
    )
    deliveries.add(catalog.database, Flush("writer", 1, NEW_YEAR, rows))
    deliveries.tidy(catalog.database, ["gone/1"], NEW_YEAR)
    totals = deliveries.totals(catalog.database, [(*key, 0) for key in keys])
    assert sorted(totals.periods) == [[at, 1, 2.5] for at in range(9)]
    assert len(totals.accounts) == 9
    assert [key for key in keys if deliveries.marks_of(catalog.database, key)] == keys[2:9]


@pytest.mark.parametrize(("sellers", "marks"), [(1000, 40), (2500, 14)])
def test_every_account_has_its_history_and_more_accounts_are_marked_less_often(sellers, marks):
    life = {"start": instant_text(NEW_YEAR), "end": instant_text(NEW_YEAR + exchange.STEPS * HOUR)}
    contract = Contract(type="count", by="seller", min=1, policies=["home"], **life)
    book = Book([Signed("all", contract)], NEW_YEAR)
    (term,) = book.terms.values()
    for seller in range(sellers):
        book.account(term, f"seller={seller:04}")
    book.term_records["is_unread"] = False
    stored = []
    for step in range(exchange.STEPS):
        book.term_records["lists"] += sellers
        book.accounts["impressions"] += 1
        stored += exchange.take_unsent(book, NEW_YEAR + (step + 0.5) * HOUR, step).marks
    history = [msgspec.json.decode(row[-1], type=exchange.Mark) for row in stored]
    assert len(history) == marks

    last = f"seller={sellers - 1:04}"
    found = progress(book.statement(term), history, NEW_YEAR + 2 * DAY, {last})
    (account,) = found["accounts"]
    assert account["group"] == last
    assert account["delivered"] == [lists / sellers for lists in found["lists"]]
    assert len(found["lists"]) == marks + 2
