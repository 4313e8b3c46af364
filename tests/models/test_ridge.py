import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from binrrr_cli.core.problem import Problem
from binrrr_cli.methods.baselines import ridge


@pytest.mark.parametrize(("n", "p", "penalty"), [(80, 5, 2.0), (20, 40, 0.1), (40, 2, 1e-3)])
def test_ridge_reaches_the_optimum(n, p, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) * rng.uniform(0.1, 10, p) + 3
    Y = np.column_stack([np.sign(X[:, 0] - 3), rng.choice([-1, 0, 1], n), -np.ones(n)]).astype("i1")
    fit = ridge.fit(Problem.of(X, Y), ridge.Settings(penalty), rng)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    for y, result in zip(Y.T, fit.probabilities(X).T, strict=True):

        def loss(w, y=y):
            prior = np.logaddexp(0, [w[0], -w[0]]).sum() + penalty * w[1:] @ w[1:]
            return np.logaddexp(0, -y * (w[0] + Z @ w[1:]))[y != 0].sum() + prior / 2

        w = minimize(loss, np.zeros(p + 1), tol=1e-8).x
        rounding = 0.01 if p >= n else 0  # of a wide table's slopes, which hides its rows
        np.testing.assert_allclose(
            result, 1 / (1 + np.exp(-w[0] - Z @ w[1:])), atol=5e-4 + rounding
        )


def test_ridge_tunes_each_response_by_itself():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    Y = np.sign(np.column_stack([3 * X[:, 0], 0 * X[:, 0]]) + rng.logistic(size=(300, 2)))
    tuned, free = (
        np.sum(
            ridge.fit(Problem.of(X, Y.astype("i1")), ridge.Settings(penalty), rng).slopes ** 2, 0
        )
        for penalty in (None, 1e-6)
    )
    signal, noise = tuned / free
    assert signal > 2 * noise


@pytest.mark.parametrize("observed", [1, 0.08])
def test_on_sparse_data_ridge_is_scikit_learns_on_the_raw_bits(observed):
    rng = np.random.default_rng(0)
    X = np.c_[rng.random((3000, 30)) < 0.1, np.zeros(3000), 2000 + 5 * rng.normal(size=3000)]
    Z = np.c_[X[:, :-1], (X[:, -1] - X[:, -1].mean()) / X[:, -1].std()]
    Y = np.sign(Z @ rng.normal(size=(32, 3)) + rng.logistic(size=(3000, 3))).astype("i1")
    Y *= rng.random(Y.shape) < observed
    fit = ridge.fit(Problem.of(csr_array(X), csr_array(Y)), ridge.Settings(2), rng)
    for y, result in zip(Y.T, fit.probabilities(X).T, strict=True):
        truth = LogisticRegression(alpha=2, tol=1e-8).fit(Z[y != 0], y[y != 0])
        np.testing.assert_allclose(result, truth.predict_proba(Z)[:, 1], atol=0.005)


def test_copies_do_not_talk_ridge_out_of_its_penalty():
    rng = np.random.default_rng(0)
    source = np.arange(240) // 3
    X, Y = rng.normal(size=(80, 40))[source], rng.choice([-1, 1], (80, 8)).astype("i1")[source]
    grouped, apart = (
        ridge.fit(Problem.of(X, Y, each), ridge.Settings(), rng).facts["median_penalty"]
        for each in (source, None)
    )
    assert grouped > 100 > 10 > apart
