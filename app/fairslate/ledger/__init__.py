"""Contracts over a period: their accounts, the boosts that keep them, and the totals that prove it."""
