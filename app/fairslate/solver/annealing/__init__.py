"""Simulated annealing on shortfalls: a valid list where few exist, and the closest one where none does.

The search in `kernels` is led by utility and knows only valid and invalid. This walk knows how far a list is from
each requirement, and proves nothing. `parts` describes the requirements, `walk` is what Python calls, and `state`,
`moves` and `entry` are compiled.
"""
