"""Sparing a table of many responses the parts that fit each one apart, where those cannot win."""

from collections.abc import Sequence

import numpy as np

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import Responses
from binrrr_cli.methods.auto.blend import trials
from binrrr_cli.methods.auto.blend.weights import learn_weights
from binrrr_cli.methods.auto.part import Part

_MANY_CELLS, _MANY_IN_A_ROW = 2**19, 64  # past both, such parts take most of the time
_ONE_IN = 8  # responses, in the screen
_LEAST_WEIGHT = 0.2  # in the screen, that is worth a whole fit


def contenders(
    problem: Problem, kinds: Sequence[type[Part]], rng: np.random.Generator
) -> list[type[Part]]:
    """On fewer responses the parts that share between them do worse, and the others no worse. So
    one of the others that gets little weight there would get less on the whole."""
    n, q = problem.Y.shape
    many = (problem.Y != 0).sum() >= max(_MANY_CELLS, _MANY_IN_A_ROW * n)
    if not many or not any(kind.separate for kind in kinds):
        return list(kinds)
    Y = problem.Y[:, np.sort(rng.permutation(q)[: q // _ONE_IN])]
    fewer = Problem(problem.rows, Responses(Y)).take(np.flatnonzero((Y != 0).sum(axis=1)))
    if not (tried := trials.run(fewer, kinds, rng)):
        return list(kinds)
    weighed = zip(kinds, learn_weights(kinds, tried.held).parts, strict=True)
    return [kind for kind, weight in weighed if weight >= _LEAST_WEIGHT or not kind.separate]
