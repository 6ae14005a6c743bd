"""A linear program held as arrays and solved through PuLP. No other module imports PuLP."""

import copy
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highspy
import numpy as np
import pulp
from scipy import sparse

from multifair.core.arrays import Codes, Floats
from multifair.core.errors import InputError, SolverError

_OPTIMAL, _INFEASIBLE = 1, -1
_HIGHS_STATUS = {
    highspy.HighsModelStatus.kOptimal: _OPTIMAL,
    highspy.HighsModelStatus.kInfeasible: _INFEASIBLE,
    highspy.HighsModelStatus.kUnboundedOrInfeasible: _INFEASIBLE,  # our programs are bounded
}
_PRIMAL = 4
_INTERIOR_POINT_FROM = 10_000  # coefficients; below this the simplex method is quicker


@dataclass(frozen=True, eq=False)
class Answer:
    values: Floats  # by column
    duals: Floats  # by row; NaN if the solver gives none


class LinearModel:
    """Minimise ``cost @ x`` over ``0 <= x <= upper``, each row equal to or at most its limit.

    The model may change between solves. HiGHS then restarts from its last answer.
    """

    def __init__(self, solver: Any = None) -> None:
        if solver is not None and not isinstance(solver, pulp.LpSolver):
            raise InputError(
                f"solver must be a PuLP solver, such as pulp.HiGHS(msg=False), not {solver!r}."
            )
        self.cost, self.upper, self.limit = np.empty(0), np.empty(0), np.empty(0)
        self._equal = np.empty(0, dtype=bool)
        self._entries: list[tuple[Codes, Codes, Floats]] = []  # row, column, coefficient
        self._solver = solver
        self._highs: Any = None

    def add_columns(self, cost: Floats, upper: float = np.inf, entries: Any = None) -> Codes:
        """New variables, with sparse ``entries[row, new column]``; returns their positions."""
        new = len(self.cost) + np.arange(len(cost))
        uppers = np.full(len(cost), float(upper))
        self.cost, self.upper = np.append(self.cost, cost), np.append(self.upper, uppers)
        if entries is not None:
            entries = entries.tocoo()
            self._entries.append((entries.row, new[entries.col], entries.data))
        if self._highs:
            by_column = sparse.csc_array((1, len(new)) if entries is None else entries)
            self._highs.addCols(len(new), cost, np.zeros(len(new)), uppers, *_packed(by_column))
        return new

    def add_rows(
        self, limit: Floats, *terms: tuple[Codes, Codes, Any], equal: bool = False
    ) -> Codes:
        """New rows from terms of (new row, column, coefficient); returns their positions."""
        new = len(self.limit) + np.arange(len(limit))
        self.limit = np.append(self.limit, limit)
        self._equal = np.append(self._equal, np.full(len(new), equal))
        entries = [(row, col, np.broadcast_to(value, len(row))) for row, col, value in terms]
        self._entries += [(new[row], column, value) for row, column, value in entries]
        if self._highs:
            lower = limit if equal else np.full(len(new), -np.inf)
            by_row = _matrix(entries, len(new), len(self.cost))
            self._highs.addRows(len(new), lower, limit, *_packed(by_row))
        return new

    def drop_rows(self, rows: Codes) -> None:
        """Later rows move up to fill the places."""
        kept = np.delete(np.arange(len(self.limit)), rows)
        left = _matrix(self._entries, len(self.limit), len(self.cost))[kept].tocoo()
        self._entries = [(left.row, left.col, left.data)]
        self.limit, self._equal = self.limit[kept], self._equal[kept]
        if self._highs:
            self._highs.deleteRows(len(rows), rows)

    def set_upper(self, columns: Codes, upper: float) -> None:
        self.upper[columns] = upper
        if self._highs:
            count = len(columns)
            self._highs.changeColsBounds(count, columns, np.zeros(count), self.upper[columns])

    def set_cost(self, columns: Codes, cost: Floats) -> None:
        self.cost[columns] = cost
        if self._highs:
            self._highs.changeColsCost(len(columns), columns, cost)

    def prefer_primal_steps(self) -> None:
        """For restarts after new columns, which leave the last answer feasible."""
        if self._highs:
            self._highs.setOptionValue("simplex_strategy", _PRIMAL)

    def solve(self) -> Answer | None:
        """The optimum, or None if the rows cannot all hold."""
        if self._highs:
            self._highs.run()
            if self._highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
                solution = self._highs.getSolution()
                return Answer(np.array(solution.col_value), np.array(solution.row_dual))
            self._highs = None  # a restart can lose its way, so only a fresh solve may say no
        problem, variables = self._problem(self.cost, [f"x{i:07}" for i in range(len(self.cost))])
        status = self._run(problem)
        if status == _INFEASIBLE:
            return None
        if status != _OPTIMAL:
            raise SolverError(
                f"The solver stopped without an optimum (status {status}). "
                "Raise its time or iteration limit, or leave solver at its default."
            )
        values = np.array([variable.varValue or 0.0 for variable in variables])
        return Answer(values, np.array([row.pi for row in problem.constraints()], dtype=float))

    def _run(self, problem: Any) -> Any:
        large = sum(len(row) for row, _, _ in self._entries) >= _INTERIOR_POINT_FROM
        default = {"solver": "ipm"} if large else {"presolve": "off"}
        solver = copy.copy(self._solver) or pulp.HiGHS(msg=False, mip=False, **default)
        try:
            outcome = problem.solve(solver)
        except pulp.PulpSolverError as error:
            raise SolverError(f"The solver failed: {error} Try the default solver.") from error
        highs = getattr(problem, "solverModel", None)
        if isinstance(highs, highspy.Highs):  # PuLP calls an iteration limit "Optimal"
            highs.setOptionValue("solver", "simplex")
            self._highs = highs
            return _HIGHS_STATUS.get(highs.getModelStatus(), highs.getModelStatus())
        status = getattr(outcome, "status", outcome)
        return getattr(status, "value", status)

    def _problem(self, cost: Floats, names: Sequence[str]) -> tuple[Any, list[Any]]:
        problem = pulp.LpProblem("multifair", pulp.LpMinimize)
        variables = [
            problem.add_variable(name, 0, None if upper == np.inf else upper)
            for name, upper in zip(names, self.upper.tolist(), strict=True)
        ]

        def total(columns: Any, coefficients: list[float]) -> Any:
            expression = pulp.lpSum([])
            for column, coefficient in zip(columns, coefficients, strict=True):
                expression.addterm(variables[column], coefficient)
            return expression

        problem.setObjective(total(range(len(cost)), cost.tolist()))
        matrix = _matrix(self._entries, len(self.limit), len(cost))
        starts, columns, values = (a.tolist() for a in (matrix.indptr, matrix.indices, matrix.data))
        for row, limit in enumerate(self.limit.tolist()):
            span = slice(starts[row], starts[row + 1])
            left = total(columns[span], values[span])
            problem.addConstraint(
                left == limit if self._equal[row] else left <= limit, f"r{row:07}"
            )
        return problem, variables

    def as_lp(self, cost: Floats, names: Sequence[str]) -> str:
        """The model in the LP file format, with this objective and these names for columns."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "program.lp")
            self._problem(cost, names)[0].writeLP(str(path))
            return path.read_text()


def solver_named(name: str) -> Any:
    available = pulp.listSolvers(onlyAvailable=True)
    for known in available:
        if known.casefold() == name.casefold():
            return pulp.getSolver(known, msg=False)
    raise InputError(f"There is no solver {name!r} here. Installed: {', '.join(available)}.")


def _matrix(entries: list[Any], n_rows: int, n_columns: int) -> Any:
    row, column, value = (np.concatenate(part) for part in zip(*entries, strict=True))
    return sparse.csr_array((value.astype(float), (row, column)), shape=(n_rows, n_columns))


def _packed(matrix: Any) -> tuple[int, Codes, Codes, Floats]:
    return matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
