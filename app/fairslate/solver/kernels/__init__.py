"""The compiled search: branch and bound on how many items of each class stand among the t heaviest ranks.

docs/architecture.md explains the method. Read `model` first, then `relaxation`, `simplex` and `tree`. Pages with
spacing have a search of their own in `places`, and `strategy` chooses.
"""
