"""What a request allows the engines, and what they answer."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import Pool
from fairslate.solver.problem import Indices, Outcome, Problem
from fairslate.solver.search import STEPS_PER_EFFORT, search

QUICK_STEPS = 0.04 * STEPS_PER_EFFORT
STEPS_PER_CALL = 0.004 * STEPS_PER_EFFORT  # the Python around one search
STEPS_PER_CELL = 6  # to build the rows of a problem and read them


class NotQuickError(Exception):
    """The work is too long for `Budget.quick`. Run it again without, for the answer that it would have given."""


class Solved(NamedTuple):
    outcome: Outcome
    solver: Literal["search", "cp-sat"]


@dataclass(slots=True)
class Budget:
    """One for each request. Work is counted in steps, so that an answer does not depend on the load."""

    deadline: Deadline
    max_gap: float = 0.001
    effort: float = 1.0
    solver: Literal["auto", "cp-sat"] = "auto"
    quick: bool = False
    pool: Pool | None = None  # without one, CP-SAT runs in this process
    steps: float = 0.0  # spent so far

    @property
    def effort_spent(self) -> float:
        return self.steps / STEPS_PER_EFFORT

    def refuse_if_quick(self) -> None:
        if self.quick:
            raise NotQuickError

    def spend(self, steps: float) -> None:
        """Count work that is done outside the search."""
        self.steps += steps
        if self.steps > QUICK_STEPS:
            self.refuse_if_quick()

    def search(
        self,
        problem: Problem,
        max_gap: float,
        effort: float,
        patience: float = 0.0,
        hint: Indices | None = None,
        deadline: Deadline | None = None,
    ) -> Outcome:
        """Search for `effort`, or up to an effort of `patience` while there is no list."""
        steps, patient_steps = int(effort * STEPS_PER_EFFORT), int(patience * STEPS_PER_EFFORT)
        cut_short, left = False, 0
        if self.quick:
            left = int(QUICK_STEPS - self.steps)
            if left <= 0:
                raise NotQuickError
            cut_short = max(steps, patient_steps) > left
            steps, patient_steps = min(steps, left), min(patient_steps, left)
        outcome = search(
            problem, deadline or self.deadline, max_gap=max_gap, steps=steps, patience=patient_steps, hint=hint
        )
        if cut_short and (outcome.stopped_by == "effort" or outcome.steps >= left):
            raise NotQuickError
        self.steps += outcome.steps + STEPS_PER_CALL + STEPS_PER_CELL * problem.rows.coefficients.size
        return outcome
