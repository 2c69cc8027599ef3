"""The search over places, for pages with spacing or with floors of a few ranks each. A place is an item at a rank.

Read `board` first, then `prices`, `smoothing`, `beam` and `tree`.
"""
