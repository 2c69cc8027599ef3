"""What a request allows the engines, and what they answer."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import Pool
from fairslate.solver.problem import Floats, Indices, Outcome, Problem
from fairslate.solver.search import STEPS_PER_EFFORT, search

STEPS_PER_CALL = 0.004 * STEPS_PER_EFFORT  # the Python around one search
STEPS_PER_CELL = 6  # to build the rows of a problem and read them


class Solved(NamedTuple):
    outcome: Outcome
    solver: Literal["search", "cp-sat"]


@dataclass(slots=True)
class Budget:
    """One for each list. Work is counted in steps, so that an answer does not depend on the load."""

    deadline: Deadline
    max_gap: float = 0.001
    effort: float = 1.0
    solver: Literal["auto", "cp-sat"] = "auto"
    pool: Pool | None = None  # for CP-SAT and long searches; without one they run in this process
    steps: float = 0.0  # spent so far
    _last: tuple[Problem | None, Floats | None] = (None, None)  # the last search's problem and memo

    @property
    def effort_spent(self) -> float:
        return self.steps / STEPS_PER_EFFORT

    def spend(self, steps: float) -> None:
        """Count work that is done outside the search."""
        self.steps += steps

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
        memo = self._last[1] if self._last[0] is problem else None
        outcome = search(
            problem,
            deadline or self.deadline,
            max_gap=max_gap,
            steps=steps,
            patience=patient_steps,
            hint=hint,
            memo=memo,
        )
        self._last = problem, outcome.memo
        self.steps += outcome.steps + STEPS_PER_CALL + STEPS_PER_CELL * problem.rows.coefficients.size
        return outcome
