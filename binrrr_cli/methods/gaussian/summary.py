"""What is kept of a finished regression: its posterior, and its rows' left-out scores."""

import numpy as np
lazy from scipy.linalg import block_diag

from binrrr_cli.core.types import Floats
from binrrr_cli.methods.gaussian.doubt import mix, squared, unmix
from binrrr_cli.methods.gaussian.likelihood import cavity_variance, mean_logit, moderation
from binrrr_cli.methods.gaussian.posterior import GroupEffects, Posterior, Size, SpatialEffect
from binrrr_cli.methods.gaussian.prior import eigen
from binrrr_cli.methods.gaussian.regression import Regression

_MOST_LEFT_OUT = 2**24  # cells in a table; with more rows, one row's influence is small
_SURE, _SURE_SHARE = 3.0, 0.15  # with fewer scores so large, ε only stands in for a flatter link
_STEEPNESS_PRIOR = 4.0  # a precision: no response is off by much more than half its size
_DIRECTION_DOUBT = 0.75  # about a response's direction, beside that about its steepness


def posterior(fit: Regression, to_features: Floats | None, most: int | None) -> Posterior:
    """`to_features` is the linear map from what the part will pass to the fit's features.

    The variance is kept in the `most` directions that the rows fill best. Kept in as many as
    there are rows, its span would be an exact test of whether a row was one of them.
    """
    design, dispersions = fit.design, fit.dispersions()
    if to_features is not None and fit.spatial_width:
        to_features = block_diag(to_features, np.eye(fit.spatial_width, dtype=np.float32))
    span, centre, basis = to_features, design.centre, design.basis
    uncertainty = fit.uncertainty * dispersions
    kept = None if most is None or most >= len(centre) else slice(len(centre) - most, None)
    feature_basis: Floats | None = basis
    if fit.by_response and (kept or span is not None):
        axes, feature_basis = basis[:, kept or slice(None)], None
        uncertainty = uncertainty[kept or slice(None)]
    elif kept:
        axes = eigen(design.gram)[1][:, kept]
        feature_basis = axes.T @ basis
    if feature_basis is not basis:
        span, centre = axes if span is None else span @ axes, centre @ axes
    return Posterior(
        intercepts=fit.intercepts - design.centre @ fit.slopes,
        slopes=fit.slopes if to_features is None else to_features @ fit.slopes,
        usual_scores=fit.intercepts,
        span=span,
        centre=centre,
        feature_basis=feature_basis,
        response_basis=fit.response_basis,
        uncertainty=uncertainty,
        unseen_variances=dispersions * np.float32(1 if fit.by_response else fit.prior.scale),
        steepness_variances=_steepness_variances(fit),
        row_noise=row_noise(fit),
        groups=tuple(_group_effects(fit, grouping) for grouping in fit.named),
        space=_spatial_effect(fit) if fit.spatial_width else None,
        switched=fit.likelihood.switched,
        switches_show=bool(
            (np.abs(fit.mean * fit.cells.labels) > _SURE).sum() > _SURE_SHARE * fit.cells.count
        ),
    )


def row_noise(fit: Regression) -> float:
    """ν of single rows, in units of the prior variance of a slope."""
    return (
        0.0
        if fit.single is None
        else fit.single.variance / (1 if fit.by_response else fit.prior.scale)
    )


def left_out_spread(fit: Regression) -> Floats:
    """The variance of each training row's scores, in the responses' basis, had it been left out."""
    precisions = unmix(fit.cells.table(fit.likelihood.curvatures), squared(fit.response_basis))
    spread = _spread(fit)
    if fit.single is not None:  # without the row's own effect, which also lessens its precision
        left = 1 - fit.groups.shrinkages[-1]
        spread, precisions = (
            np.maximum(spread - fit.single.variance * left, 0) / left**2,
            precisions * left,
        )
    return cavity_variance(spread, precisions)


def left_out(fit: Regression) -> dict[str, Floats | None]:
    """The training rows' logits, as the fields of a Part: each as if none of its row's labels had
    been seen (eq. 13), and as if its own label alone had not (eq. 3)."""
    cells, basis, squares = fit.cells, fit.response_basis, squared(fit.response_basis)
    if cells.shape[0] * cells.shape[1] > _MOST_LEFT_OUT:
        return {}
    likelihood = fit.likelihood
    residuals, curvatures = cells.table(likelihood.residuals), cells.table(likelihood.curvatures)
    in_basis = fit.design.values[:, :-1] @ fit.whitened[:-1]
    for level in fit.named.values():
        in_basis += level.of_rows(level.effects)
    own, noise = (0, 0.0) if fit.single is None else (fit.single.effects, fit.single.variance)

    spread = left_out_spread(fit)
    mean = fit.intercepts + mix(in_basis - unmix(residuals, basis) * spread, basis)
    by_row = mean_logit(mean, mix(spread + noise, squares), likelihood.switched)

    cavity = cavity_variance(mix(_spread(fit), squares), curvatures)
    mean = fit.intercepts + mix(in_basis + own, basis) - cavity * residuals
    return {"left_out": by_row, "left_out_by_cell": mean_logit(mean, cavity, likelihood.switched)}


def _spread(fit: Regression) -> Floats:
    return fit.spread if fit.groups else fit.design.squares @ fit.uncertainty


def _group_effects(fit: Regression, grouping: int) -> GroupEffects:
    level, groups, basis = fit.named[grouping], fit.groups, fit.response_basis
    at, kept = (
        groups.levels.index(level),
        slice(fit.rows.lasting[grouping] if fit.rows.lasting else 0),
    )
    means, uncertainty = mix(level.effects, basis), groups.uncertainties[at]
    squares = (means**2).mean(axis=0) + level.variance * mix(
        uncertainty.mean(axis=0), squared(basis)
    )
    size = Size(squares, float(level.count * (1 - uncertainty).mean()))
    left = 1 - groups.shrinkages[at][kept]
    return GroupEffects(
        grouping, level.variance, size, means[kept], left, groups.overlaps[at][kept]
    )


def _spatial_effect(fit: Regression) -> SpatialEffect:
    assert fit.rows.spatial is not None
    features = fit.spatial_scale * (fit.rows.spatial - fit.rows.spatial.mean(axis=0))
    gram, own = features.T @ features / len(features), slice(-fit.spatial_width, None)
    slopes, basis, uncertainty = fit.slopes[own], fit.design.basis[own], fit.uncertainty[:-1]
    along = np.vecdot(basis.T @ gram, basis.T)  # the features' variance along each basis vector
    squares = np.vecdot(slopes.T @ gram, slopes.T) + mix(
        along @ uncertainty, squared(fit.response_basis)
    )
    determined = along * (1 - uncertainty).mean(axis=1)
    # Satterthwaite's degrees of freedom, for a sum of squares with these weights.
    return SpatialEffect(
        fit.spatial_scale,
        Size(squares, float(determined.sum() ** 2 / (determined @ determined + 1e-30))),
    )


def _steepness_variances(fit: Regression) -> Floats:
    """Only the cells near a response's boundary tell how steep it is, which the one weight for
    each row in eq. 5 cannot express. This is the variance that eq. 6 lacks for it."""
    cells, curvatures = fit.cells, fit.likelihood.curvatures
    squares = (fit.mean - cells.of_columns(fit.intercepts)) ** 2
    told = cells.matrix(curvatures * squares).sum(axis=0)
    totals = cells.matrix(curvatures).sum(axis=0) + 1e-12
    assumed = totals * (fit.design.weights @ cells.matrix(squares))
    # A steeper response also has vaguer scores, whose moderation hides part of the change.
    told *= moderation(cells.matrix(curvatures * fit.variance).sum(axis=0) / totals) ** 4
    # Where the prior ties the responses together, the bases are taken as known, and the posterior
    # holds none of this doubt.
    tied = float(fit.uncertainty[:-1].mean())
    exact = (1 + _DIRECTION_DOUBT * tied) / (told + _STEEPNESS_PRIOR)
    return np.maximum(exact - (1 - tied) / (assumed + _STEEPNESS_PRIOR), 0)
