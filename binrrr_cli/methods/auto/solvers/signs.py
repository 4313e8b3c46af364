"""Ridge logistic regressions on one bit of each of many min-hashes. See parts/sets.py."""

import numpy as np
from scipy.sparse import csr_array

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.links import logit
from binrrr_cli.core.responses import Responses, rates
from binrrr_cli.core.threads import in_threads
from binrrr_cli.core.types import AnyFloats, Floats, Ints
from binrrr_cli.methods.auto.solvers import by_response, widened, zeros
from binrrr_cli.methods.auto.solvers.dual import WORD, ascend_signs, hash_sets, sum_signs
from binrrr_cli.methods.auto.solvers.products import Pattern
from binrrr_cli.methods.gaussian.grades import Grades
from binrrr_cli.methods.paper.vector.simd import aligned

_VARIANCE, _INTERCEPT_VARIANCE = 12.0, 1.0  # of a score; the blend's weight corrects the scale
_ROUGH_PASSES, _PASSES = 3, 6  # to see which responses are alike, and to reach the mode
_SHARING = 2.0  # undoes the ridge, which halves a slope
_SCORE_VARIANCE, _SLOPE_STEPS = 2.0, 3  # a posterior's, roughly; Newton's, for the grades' γ
_BLOCK_ROWS, _BLOCK_CELLS = 2**7, 2**14  # a thread's task


def signs_of(X: AnyFloats, keys: Ints, hashes: Ints) -> Ints:
    """Of shape (rows, words), in bits."""
    kept = np.flatnonzero(keys)
    starts, columns, _ = Pattern((csr_array(X) != 0)[:, kept]).triple
    keys, hashes = keys[kept].astype(np.uint32), hashes.astype(np.uint32)
    signs = aligned((X.shape[0], hashes.shape[1] // WORD), np.uint32)

    def of_block(rows: slice) -> None:
        least = aligned(signs.shape[1:], np.uint32)
        hash_sets(starts[rows.start :], columns, keys, hashes, least, signs[rows])

    in_threads(of_block, blocks(len(signs), elements=_BLOCK_ROWS))
    return signs


def regress(signs: Ints, responses: Responses, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each response's weights, in float16, and its intercept. It is fitted alone, and then again
    round what the responses like it, and its grades, suggest."""
    cells, base = Pattern(by_response(responses.labels).T), logit(rates(responses.labels))

    def from_prior_mean(mean: Floats, alphas: Floats, passes: int) -> tuple[Floats, Floats]:
        weights, streams = widened(mean), rng.spawn(len(base))

        def fit(j: int) -> float:
            own = slice(cells.starts[j], cells.starts[j + 1])
            rows, labels = cells.columns[own], cells.values[own]
            order = np.concatenate([streams[j].permutation(len(rows)) for _ in range(passes)])
            prior = _VARIANCE, (base[j], _INTERCEPT_VARIANCE)
            state = weights[j].reshape(WORD, -1), alphas[own].copy(), zeros(1, 1)
            return ascend_signs(signs, rows, labels, order, *prior, *state)

        return weights, np.array(in_threads(fit, range(len(base))))

    alphas = np.zeros_like(cells.values)
    alone, _ = from_prior_mean(zeros(len(base), WORD * signs.shape[1]), alphas, _ROUGH_PASSES)
    if responses.grades is not None and (yeses := np.flatnonzero(cells.values > 0)).size:
        places = cells.columns[yeses], cells.starts.searchsorted(yeses, "right") - 1
        scores = sums_at(signs, alone.reshape(len(base), WORD, -1), *places)
        # The weights follow each α's change from its start, so starting below 0 adds a pull.
        alphas[yeses] = -_pulls(Grades(yeses, places[1], responses.grades[places]), scores)
    weights, intercepts = from_prior_mean(_kinship(alone) @ alone, alphas, _PASSES)
    return weights.astype(np.float16).reshape(len(base), WORD, -1), intercepts


def _pulls(grades: Grades, scores: Floats) -> Floats | float:
    """Of the yeses' grades on their scores, which are from a fit that saw no grade."""
    if not grades:
        return 0.0
    variance = np.full_like(scores, _SCORE_VARIANCE)
    for _ in range(_SLOPE_STEPS):
        grades.terms(scores, variance)
        grades.learn_slope()
    pulls, curvatures = grades.terms(scores, variance)
    return pulls / (1 + curvatures * variance)


def _kinship(weights: Floats) -> Floats:
    """The ridge regression of each response's weights on the others', less what chance gives."""
    products = weights @ weights.T
    lengths = np.sqrt(products.diagonal()) + 1e-12
    precision = np.linalg.inv(products / np.outer(lengths, lengths) + np.eye(len(weights)))
    slopes = np.eye(len(weights)) - precision / precision.diagonal()[:, None]
    chance = weights.shape[1] ** -0.5
    return (_SHARING * (slopes - slopes.clip(-chance, chance))).astype(np.float32)


def sums_at(signs: Ints, weights: Floats, at: Ints, responses: Ints) -> Floats:
    order = np.argsort(responses, kind="stable")  # so that the weights stay in the cache
    at, responses = at[order].astype(int), responses[order].astype(int)
    found, sums = np.empty(len(at)), np.empty(len(at))
    in_threads(
        lambda cells: sum_signs(signs, weights, at[cells], responses[cells], found[cells]),
        blocks(len(at), elements=_BLOCK_CELLS),
    )
    sums[order] = found
    return sums
