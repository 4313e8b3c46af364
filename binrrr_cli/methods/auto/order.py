"""The rows that a fit learns from, in an order that does not depend on how they were given."""

from dataclasses import replace

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import observed_cells, rates
from binrrr_cli.core.rows import UNKNOWN
from binrrr_cli.core.types import AnyFloats, Floats, Ints
from binrrr_cli.stats.clusters import distinct
from binrrr_cli.stats.scaling import Scaling

_COPIED = 0.15  # of the disagreement between unrelated rows, which typing errors stay below
_LEAST_TELLING = 10  # disagreements that unrelated rows would show


def arranged(problem: Problem, rng: np.random.Generator) -> tuple[Problem, Ints]:
    """The rows with an observed response, copies counted once, in a random order; and each
    given row's place in that."""
    n = len(problem.rows)
    kept = np.flatnonzero((problem.Y != 0).sum(axis=1))
    problem = problem if len(kept) in (0, n) else problem.take(kept)
    order = np.argsort(_keys(problem).round(7), kind="stable")
    order = order[rng.permutation(len(order))]
    places = np.full(n, UNKNOWN)
    places[kept[order] if len(kept) else order] = np.arange(len(order))
    problem = problem.take(order)
    if (originals := _originals(problem)) is not None:
        problem, places = _merged(problem, originals), np.append(originals, UNKNOWN)[places]
    return problem, places


def _originals(problem: Problem) -> Ints | None:
    """A number for each set of copies, if the rows that share their group and covariates nearly
    always share their responses too. A random effect would need an infinite variance for that."""
    rows, n = problem.rows, len(problem.rows)
    if rows.units is None:
        return None
    probe = np.random.default_rng(0).standard_normal(rows.X.shape[1])
    # Sparse products and einsum add each row up alike, wherever it lies; BLAS does not.
    mixed = (
        rows.X @ probe
        if rows.is_sparse
        else np.einsum("ij,j->i", Scaling.learn(rows.X).apply(rows.X), probe)
    )
    keys = np.column_stack(
        [mixed, *rows.groups, *(() if rows.coordinates is None else rows.coordinates.T)]
    )
    first, originals = distinct(keys)
    copies = np.flatnonzero(first[originals] != np.arange(n))
    if not len(copies):
        return None
    agreement = problem.Y[copies] * problem.Y[first[originals[copies]]]
    rate, compared = rates(problem.Y), (agreement != 0).sum(axis=0)
    by_chance = compared @ (2 * rate * (1 - rate))
    return (
        originals
        if (agreement < 0).sum() < _COPIED * by_chance and by_chance >= _LEAST_TELLING
        else None
    )


def _merged(problem: Problem, originals: Ints) -> Problem:
    """The first row of each set, with the labels that only its copies have."""
    first, q = np.unique(originals, return_index=True)[1], problem.Y.shape[1]
    rows, columns, labels = observed_cells(problem.Y)
    chosen = np.unique(originals[rows] * q + columns, return_index=True)[1]
    places = originals[rows[chosen]], columns[chosen]

    def gathered(values: Floats) -> AnyFloats:
        listed = csr_array((values, places), (len(first), q))
        return listed.toarray() if isinstance(problem.Y, np.ndarray) else listed

    grades = problem.responses.grades
    grades = None if grades is None else gathered(grades[rows[chosen], columns[chosen]])
    return Problem(
        problem.rows.take(first),
        replace(problem.responses, labels=gathered(labels[chosen]), grades=grades),
    )


def _keys(problem: Problem) -> Floats:
    """A number for each row that no order of the columns, and no change of units, moves."""
    X, keys = problem.X, problem.Y @ np.sqrt(rates(problem.Y))
    if problem.rows.is_sparse:
        return keys + (X != 0) @ np.cbrt((X != 0).sum(axis=0))
    scaling = Scaling.learn(X)
    for part in blocks(*X.shape):
        keys[part] += np.cbrt(scaling.apply(X[part]) + np.e).sum(axis=1)
    return keys
