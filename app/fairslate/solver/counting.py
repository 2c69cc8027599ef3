"""A proof by counting alone that some cap cannot fill the list."""

import numpy as np

from fairslate.solver.problem import Problem


def underfull(problem: Problem) -> bool:
    """Whether what some cap on counts lets its groups have, with the items of no group, is too little.

    That is tried for the first window and for the whole list.
    """
    for cap in problem.caps:
        if ((cap.weights == 0) | (cap.weights == 1)).all():
            sizes, most = np.bincount(cap.groups, minlength=len(cap.limits)), np.floor(cap.limits)
            ungrouped = np.count_nonzero(np.diff(cap.offsets) == 0)
            for length in {min(cap.window, len(cap.weights)), len(cap.weights)}:
                windows, rest = divmod(length, cap.window)
                room = np.minimum(sizes, windows * most + np.minimum(most, rest))
                if room.sum() + ungrouped < cap.weights[:length].sum():
                    return True
    return False
