"""Who is served when the floors of one policy ask for more than its lists hold.

Left alone they would outbid each other without end, and the small ones would suffer with the large.
"""

import numpy as np

from fairslate.ledger.arrays import Floats, Numbers
from fairslate.ledger.book import Book

_LEFT_FREE = 0.05  # of a list: the boosts that would take the last of it are the dearest


def ration(book: Book, overlaps: dict[str, float]) -> None:
    """Set each account's `ration`. An overlap is the part of a list that serves a second floor, or a third, at once."""
    terms, accounts = book.term_records, book.accounts
    accounts["ration"] = np.inf
    for policy, own in book.terms_of.items():
        capacity = 1 + overlaps.get(policy, 0.0)
        if terms["claim"][own].sum() > capacity + 1e-9:
            claimants = np.flatnonzero(np.isin(accounts["term"], own) & (accounts["claim"] > 0))
            tiers = terms["tier"][accounts["term"][claimants]]
            rations = rations_for(accounts["claim"][claimants], tiers, capacity - _LEFT_FREE)
            accounts["ration"][claimants] = np.minimum(accounts["ration"][claimants], rations)


def rations_for(claims: Floats, tiers: Numbers, capacity: float) -> Floats:
    """The most that each may take. Higher tiers come first; within one, the largest claims are cut to one level."""
    rations = np.full(len(claims), np.inf)
    for tier in np.unique(tiers)[::-1]:
        rising = np.sort(claims[tiers == tier])
        levels = (capacity - (rising.cumsum() - rising)) / np.arange(len(rising), 0, -1)
        if rising.sum() > capacity:
            rations[tiers == tier] = max(levels[np.argmax(rising > levels)], 0.0)
        capacity -= rising.sum()
    return rations
