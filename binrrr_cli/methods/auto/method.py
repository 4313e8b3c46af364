"""The methods `auto` and `linear`: weigh the parts on held-out rows, fit them, add row factors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core import progress
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import observed_cells
from binrrr_cli.core.threads import one_thread
from binrrr_cli.core.types import Ints
from binrrr_cli.methods.auto.blend import trials
from binrrr_cli.methods.auto.blend.mixture import Blend
from binrrr_cli.methods.auto.blend.new_ground import NewGround
from binrrr_cli.methods.auto.blend.screening import contenders
from binrrr_cli.methods.auto.blend.weights import Weights, learn_weights
from binrrr_cli.methods.auto.factors import Factors
from binrrr_cli.methods.auto.features.space import Space
from binrrr_cli.methods.auto.fit import AutoFit, Training
from binrrr_cli.methods.auto.kin.kinship import Kinship
from binrrr_cli.methods.auto.order import arranged
from binrrr_cli.methods.auto.part import Part, Setting, learn_parts
from binrrr_cli.methods.auto.parts import PARTS
from binrrr_cli.methods.auto.parts.linear import MOST_DIMENSIONS
from binrrr_cli.methods.gaussian.cells import Cells

_LABELS_FOR_LOADINGS = 12_000  # of a response: more would not move its loadings


@dataclass(frozen=True)
class Settings:
    curved: bool = True
    grades: bool = True  # the size of a yes informs the fit


def fit(problem: Problem, settings: Settings, rng: np.random.Generator) -> AutoFit:
    if not settings.grades:
        problem = Problem(problem.rows, replace(problem.responses, grades=None))
    problem, places = arranged(problem, rng)
    with one_thread():  # so that the number of cores cannot change a result
        rows, responses, kernels = problem.rows, problem.responses, problem.responses.kernels
        space = None if rows.coordinates is None else Space.learn(problem, rng)
        kinship = Kinship.learn(problem) if kernels and (problem.Y != 0).sum() else None
        if kinship:
            responses = replace(responses, covariance=kinship.prior_shape(kernels))
        problem = Problem(space.placed(rows) if space else rows, responses)
        if problem.varies or space or any(rows.lasting):
            blend, factors = _blend_and_factors(problem, settings, rng)
        else:
            blend, factors = None, Factors.learn(Cells.of(problem.Y), None, rng, responses)
        training = Training(places, problem.rows, problem.Y, int(rng.integers(2**63)))
        fitted = AutoFit(blend, factors, space, kinship, NewGround.of(problem), training=training)
        return fitted.with_kriging(problem)


def _blend_and_factors(
    problem: Problem, settings: Settings, rng: np.random.Generator
) -> tuple[Blend, Factors]:
    curved = settings.curved and problem.varies
    kinds = [each for each in PARTS if (curved or each.straight) and each.suits(problem)]
    kinds = [each for each in kinds if not any(each.name in other.replaces for other in kinds)]
    if not kinds:
        raise InputError(
            "{:,} rows by {:,} covariate columns is too large: ".format(*problem.X.shape)
            + f"the smaller of the two may be at most {MOST_DIMENSIONS:,}. "
            "Leave out some covariates."
        )
    kinds = contenders(problem, kinds, rng)
    tried = trials.run(problem, kinds, rng)
    weights = Weights(np.eye(len(kinds))[0])
    if tried:
        # The dense parts cut their trials short; the sparse ones only see fewer rows in theirs.
        dense = not problem.rows.is_sparse
        hasty = dense or len(problem.rows) < trials.MANY_ROWS
        weights = learn_weights(kinds, tried.held, hasty, whole=dense and any(problem.rows.lasting))
    setting = Setting(rng, trials=tried.parts if tried else {})
    blend = _final_blend(problem, kinds, weights, setting)
    return blend, _row_factors(problem, blend, weights, tried, rng)


def _final_blend(
    problem: Problem, kinds: Sequence[type[Part]], weights: Weights, setting: Setting
) -> Blend:
    """Only the parts that have weight, or that one of those needs, are fitted to all rows."""
    weighted = [kind for kind, weight in zip(kinds, weights.parts, strict=True) if weight]
    wanted = {name for kind in weighted for name in (kind.name, *kind.needs)}
    if not wanted or any(problem.rows.lasting) or problem.rows.spatial is not None:
        wanted.add(kinds[0].name)  # it tells the size of the random effects
    used = [place for place, kind in enumerate(kinds) if kind.name in wanted]
    progress.advance("fitting all rows", 0, 1)
    parts = learn_parts([kinds[place] for place in used], problem, setting)
    chosen = [parts[kinds[place].name] for place in used]
    return Blend.of(problem, chosen, weights._replace(parts=weights.parts[used]))


def _row_factors(
    problem: Problem,
    blend: Blend,
    weights: Weights,
    tried: trials.Trials | None,
    rng: np.random.Generator,
) -> Factors:
    """Fitted to what the blend leaves unexplained in rows that it has not seen."""
    if tried and any(part.left_out is None for part in blend.parts):
        at: Ints = np.unique(tried.rows, return_inverse=True)[1]
        columns = tried.columns
        offsets = weights.combine(tried.held.base, list(tried.held.logits))
        Y = csr_array(
            (tried.held.labels.astype(np.int8), (at, columns)), (at.max() + 1, len(blend.rates))
        )
    else:
        share = min(_LABELS_FOR_LOADINGS / max((problem.Y != 0).sum(axis=0).min(), 1), 1.0)
        Y = problem.Y[: round(share * len(problem.rows))]
        at, columns, _ = observed_cells(Y)
        left_out = [
            # Of a handful of rows none is held out, and a part may have no left-out logits.
            trials.cell_logits(part, problem.rows, at, columns)
            if part.left_out is None
            else part.left_out[at, columns]
            for part in blend.parts
        ]
        offsets = blend.combine(left_out, columns)
    cells = Cells.of(Y)
    return Factors.learn(cells, cells.placed(offsets, at, columns), rng)
