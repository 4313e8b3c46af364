"""The equations of docs/model.md against dense algebra, refits and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from auto.simulated import labels, low_rank
from scipy.linalg import block_diag, subspace_angles
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import multivariate_normal, norm

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import OWN, TREE, Responses
from binrrr_cli.core.rows import Rows
from binrrr_cli.data.gaps import Possibilities
from binrrr_cli.data.imputation import Imputer
from binrrr_cli.methods.auto.blend.weights import HeldOut, learn_weights
from binrrr_cli.methods.auto.features.distance import Distance
from binrrr_cli.methods.auto.features.kernel import Kernel
from binrrr_cli.methods.auto.kin.kinship import Kinship
from binrrr_cli.methods.auto.kin.unobserved import Kriging
from binrrr_cli.methods.auto.parts.curves import Curves
from binrrr_cli.methods.auto.parts.linear import Linear
from binrrr_cli.methods.gaussian import summary
from binrrr_cli.methods.gaussian.prior import SpectralPrior
from binrrr_cli.methods.gaussian.regression import Regression
from binrrr_cli.stats.scaling import Scaling


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def settled(features, Y, groups=(), variance=1.0, learning=True):
    """Without `learning`, the priors stay as they began."""
    rows = Rows(features, groups, lasting=tuple(codes.max() + 1 for codes in groups))
    fit = Regression(Problem(rows, Responses(Y)), features.shape[1], variance, by_response=True)
    for _ in range(3 if learning else 1):
        fit.use(features.astype(np.float32))
        for _ in range(1 if learning else 15):
            fit.improve(8 if learning else 1)
    return fit


def gaussian_terms(fit):
    """The cells as normal observations of their scores, row by row: values and precisions."""
    precisions = fit.likelihood.curvatures.astype(float)
    return (fit.mean + fit.likelihood.residuals / precisions).ravel(), precisions.ravel()


def score_covariance(fit, among_rows):
    """Of all scores under the prior, with intercepts that are all but free."""
    q = fit.cells.shape[1]
    free = 100 * np.kron(np.ones_like(among_rows), np.eye(q))
    return np.kron(among_rows, np.linalg.inv(fit.prior.precision)) + free


@pytest.mark.parametrize("landmarks", [120, 40])
def test_the_kernels_weights_follow_the_gradient_of_the_evidence(landmarks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 4))
    Y = labels(np.sin(2 * X[:, :2]) @ rng.normal(0, 1.2, (2, 3)), rng)
    distance = Distance.learn(X, Y).reweighted(np.array([0.2, 0.3, 4, 6]))  # far from the peak
    places = distance.place(X)
    kernel = Kernel.on(distance, places[:landmarks])
    features = kernel.features(places)
    fit = settled(features, Y, variance=2.0, learning=False)
    values, precisions = gaussian_terms(fit)

    def evidence(log_factors):
        waves = distance.reweighted(np.exp(log_factors)).embed(places.astype(float))
        across = np.exp(-((waves[:, None] - waves[:landmarks]) ** 2).sum(axis=2))
        among = across @ np.linalg.solve(across[:landmarks] + 1e-6 * np.eye(landmarks), across.T)
        total = score_covariance(fit, among) + np.diag(1 / precisions)
        return multivariate_normal.logpdf(values, cov=total)

    truth = np.array([evidence(step) - evidence(-step) for step in 0.01 * np.eye(4)]) / 0.02
    seen, expected = kernel.by_column(places, features, *fit.feature_evidence())
    assert relative_error(seen - expected, truth) < 0.08
    assert relative_error(seen, truth) > 0.3


def groupings(design, rng, n):
    if design == "one":
        return (np.arange(n) % 15,)
    if design == "unbalanced":
        return (np.unique(rng.geometric(0.15, n), return_inverse=True)[1],)
    if design == "nested":
        return np.arange(n) % 8, np.arange(n) % 32
    return np.arange(n) % 15, rng.permutation(n) % 8


@pytest.mark.parametrize(
    "design",
    ["one", "unbalanced", "nested", "crossed"],
)
def test_groups_have_the_posterior_of_the_dense_mixed_model(design):
    rng, n, q = np.random.default_rng(0), 192, 3
    groups = groupings(design, rng, n)
    X = np.column_stack([rng.normal(size=(n, 2)), rng.normal(size=n)[groups[0]]])
    effects = sum(rng.normal(0, 0.6, (n, q))[codes] for codes in groups)
    fit = settled(X, labels(X @ rng.normal(0, 0.4, (3, q)) + effects, rng), groups, 0.3, False)
    values, precisions = gaussian_terms(fit)

    def exact(among_rows):
        prior = score_covariance(fit, among_rows)
        gain = np.linalg.solve(prior + np.diag(1 / precisions), prior).T
        return gain @ values, np.diag(prior - gain @ prior)

    shared = sum(
        fit.named[at].variance * np.equal.outer(codes, codes) for at, codes in enumerate(groups)
    )
    (mean, variance), ungrouped = exact(X @ X.T + shared), exact(X @ X.T)
    assert relative_error(fit.mean.ravel(), mean) < 0.03 < relative_error(ungrouped[0], mean) / 5
    assert relative_error(fit.variance.ravel(), variance) < 0.2
    assert relative_error(ungrouped[1], variance) > 0.4
    stored = summary.posterior(fit, None, None).view(X, 0.0, fit.rows)[1]
    stored = replace(stored, steepness=0.0).variance().ravel()
    assert relative_error(stored, variance) < 0.2


@pytest.mark.parametrize("grouped", [False, True])
def test_left_out_logits_are_those_of_refits(grouped):
    rng, n, tried = np.random.default_rng(0), 60, 10
    X, groups = rng.normal(size=(n, 10)), (np.arange(n) % 12,) * grouped
    Y = labels(X @ rng.normal(0, 0.4, (10, 4)), rng)

    def logits(rows, at):
        own = tuple(codes[rows] for codes in groups)
        fit = settled(X[rows], Y[rows], own, 0.2, learning=False)
        posterior, new = summary.posterior(fit, None, None), Rows(X, groups).take(at)
        return fit, posterior.view(X[at], 0.0, new)[0]

    fit, seen = logits(np.arange(n), slice(tried))
    refits = np.vstack([logits(np.arange(n) != row, [row])[1] for row in range(tried)])
    missed = np.linalg.norm(summary.left_out(fit)["left_out"][:tried] - refits)
    assert missed < 0.2 * np.linalg.norm(seen - refits)


def held_out(rng, truth, count=30_000):
    """Cells whose true logit is this mixture of two parts'."""
    base = rng.normal(-0.5, 0.5, count)
    apart = rng.normal(size=(2, count)) + rng.normal(size=count)
    return HeldOut(labels(base + truth @ apart, rng) * 1.0, np.arange(count), base, base + apart)


@pytest.mark.parametrize("truth", [(0.3, 0.6), (0.8, 0.2), (0, 1), (1, 0), (0, 0)])
def test_the_blend_finds_the_true_weights(truth):
    held = held_out(np.random.default_rng(0), np.array(truth))
    found = learn_weights([Linear, Curves], held, False)
    # The standard errors are at most 0.02.
    np.testing.assert_allclose([*found.parts, found.tilt, found.shift], [*truth, 0, 0], atol=0.07)


def test_the_blends_weights_are_the_likeliest_that_are_not_negative():
    held = held_out(np.random.default_rng(0), np.array([-0.3, 0.9]))
    terms = np.vstack([held.logits - held.base, held.base, np.ones_like(held.base)])

    def loss(weights):
        return np.logaddexp(0, -held.labels * (held.base + weights @ terms)).mean()

    bounded, free = (
        minimize(loss, np.zeros(4), bounds=bounds).x
        for bounds in ([(0, None)] * 2 + [(None, None)] * 2, None)
    )
    found = learn_weights([Linear, Curves], held, False).parts
    assert np.abs(found - bounded[:2]).max() < 0.01 < np.abs(found - free[:2]).max() / 10


def learned_covariance(estimates, noise):
    """For columns that are N(0, Σ) seen with this variance, whose posterior is exact."""
    prior = SpectralPrior(len(estimates), 1.0)
    for _ in range(60):
        precisions, _, inverse = prior.whiten(np.eye(len(estimates)) / noise)
        left = np.tile(1 / (1 + precisions[:, None]), estimates.shape[1])
        prior.learn((1 - left) * (inverse @ estimates), left)
    return np.linalg.inv(prior.precision)


def test_the_spectral_prior_is_the_maximum_likelihood_covariance_of_many_vectors():
    rng = np.random.default_rng(0)
    estimates = rng.normal(size=(5, 5)) @ rng.normal(size=(5, 4000)) + rng.normal(size=(5, 4000))
    seen = estimates @ estimates.T / 4000
    found = learned_covariance(estimates, 1.0)
    assert relative_error(found, seen - np.eye(5)) < 0.03 < relative_error(found, seen) / 4


def test_the_spectral_prior_keeps_strong_directions_and_shrinks_the_rest():
    rng = np.random.default_rng(0)
    truth = low_rank(rng, 15, 40)
    estimates = truth + rng.normal(size=truth.shape)
    found = learned_covariance(estimates, 1.0)
    values, axes = np.linalg.eigh(found)
    assert values[-3] < 0.15 * values[-2]
    assert subspace_angles(axes[:, -2:], np.linalg.svd(truth).U[:, :2]).max() < 0.3

    def error(covariance):
        return relative_error(
            covariance @ np.linalg.solve(covariance + np.eye(15), estimates), truth
        )

    best = error(truth @ truth.T / 40)
    assert error(found) < 1.35 * best < error(truth.var() * np.eye(15)) / 1.4


def possibilities(loadings, quantiles, categories=(), count=400):
    p = loadings.shape[1]
    scaling = Scaling(quantiles.mean(axis=0), 1 / quantiles.std(axis=0))
    noise, ends = 1 - (loadings**2).sum(axis=0), np.full(p, 9.0)
    imputer = Imputer(scaling, loadings, noise, -ends, ends, 5.0, None)

    def draw(row):
        filled = np.array([row], float)
        gaps = np.isnan(filled)
        imputer.fill(filled)
        return Possibilities(imputer, quantiles, list(categories), count).draw(filled, gaps)[0]

    return draw, loadings.T @ loadings + np.diag(noise)


NORMAL = norm.ppf((np.arange(200) + 0.5) / 200)


def test_gaps_are_drawn_from_their_conditional_normal_distribution():
    loadings = np.array([[0.7, 0.6, 0.7, -0.5], [0.6, 0.6, 0, 0.2]])
    draw, covariance = possibilities(loadings, np.tile(NORMAL[:, None], 4))
    known = np.array([1.2, -0.5])
    drawn = draw([np.nan, np.nan, *known])
    weights = np.linalg.solve(covariance[2:, 2:], covariance[2:, :2])
    left = covariance[:2, :2] - covariance[:2, 2:] @ weights
    assert (drawn[:, 2:] == known).all()
    np.testing.assert_allclose(drawn[:, :2].mean(axis=0), known @ weights, atol=0.03)
    np.testing.assert_allclose(np.cov(drawn[:, :2].T), left, atol=0.08)
    assert np.abs(left - covariance[:2, :2]).min() > 0.15 and left[0, 1] > 0.3


def test_a_gap_that_nothing_informs_keeps_its_own_distribution():
    skewed, rare = np.exp(NORMAL), (np.arange(200) >= 170) * 1.0
    draw, _ = possibilities(np.zeros((0, 3)), np.column_stack([skewed, rare, NORMAL]))
    drawn = draw([np.nan, np.nan, 1.0])
    assert set(drawn[:, 1]) == {0, 1} and drawn[:, 1].mean() == pytest.approx(0.15, abs=0.01)
    levels = [0.05, 0.5, 0.95]
    np.testing.assert_allclose(
        np.quantile(drawn[:, 0], levels), np.exp(norm.ppf(levels)), rtol=0.06
    )


def test_an_unknown_level_is_drawn_as_often_as_it_occurred():
    levels = np.eye(3)[np.repeat([0, 1, 2], [100, 70, 30])]
    drawn = possibilities(np.zeros((0, 3)), np.sort(levels, axis=0), [slice(0, 3)])[0]([np.nan] * 3)
    assert (drawn.sum(axis=1) == 1).all()
    np.testing.assert_allclose(drawn.mean(axis=0), [0.5, 0.35, 0.15], atol=0.005)


def test_kriging_is_the_conditional_normal_distribution():
    """Responses 0 and 1 are sisters, 2 and 3 have no kin, and 1 and 3 were never observed."""
    tree, weights = block_diag([[1, 0.9], [0.9, 1]], 1, 1), {OWN: 0.2, "common": 0.0, TREE: 0.8}
    levels, spread, together = np.array([1.0, -2.0]), 3.0, 0.8 * 0.9
    kinship = Kinship(weights, weights, None)
    kriging = Kriging.of(kinship, {TREE: tree}, np.array([0, 2]), levels, spread)
    apart = np.sqrt(spread) * np.array([1, 0, -1, 0])  # a row of the usual size
    mean, variance = kriging.moments(expit(np.array([[1.0, 0, -2.0, 0]]) + apart))
    assert kriging.others.tolist() == [1, 3]
    np.testing.assert_allclose(mean[0], [-0.5 + together * (1.5 + apart[0]), -0.5])
    np.testing.assert_allclose(
        variance[0], (levels.var() + spread) * np.array([1 - together**2, 1])
    )
