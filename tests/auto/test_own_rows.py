"""The gaps of training rows, whose other labels the fit has already seen."""

import numpy as np
import pytest
from auto.simulated import fit, labels, log_loss, own_cells
from scipy.special import expit

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.methods.auto.part import Setting, learn_parts
from binrrr_cli.methods.auto.parts.curves import Curves
from binrrr_cli.methods.auto.parts.neighbours import Neighbours


def survey(rng, n, q=6):
    X = rng.normal(size=(n, 4))
    scores = np.sin(2 * X) @ rng.normal(size=(4, q))
    return X, scores, labels(scores, rng), rng.random((n, q)) < 0.2


@pytest.mark.parametrize("n", [400, 4500])  # the trees have no left-out logits of their own
def test_a_response_is_filled_from_its_near_copy(n):
    rng = np.random.default_rng(0)
    X, _, Y, hidden = survey(rng, n)
    Y[:, 1] = Y[:, 0] * np.where(rng.random(n) < 0.03, -1, 1)
    known, telling = Y * ~hidden, hidden[:, 1] & ~hidden[:, 0]
    model = fit(X, known)
    filled, alone = own_cells(model, X, known), model.probabilities(X)
    # The best possible is the entropy of 3%, 0.135.
    assert log_loss(filled[telling, 1:2], Y[telling, 1:2]) < 0.25
    assert log_loss(alone[telling, 1:2], Y[telling, 1:2]) > 0.3


@pytest.mark.parametrize("n", [400, 4500])
def test_independent_responses_tell_nothing_of_one_another(n):
    X, scores, Y, hidden = survey(np.random.default_rng(1), n)
    model, rows = fit(X, Y * ~hidden), Rows(X).as_trained()
    filled, alone = (model.predict(rows, each).probabilities() for each in (Y * ~hidden, None))
    errors = [np.abs(each - expit(scores))[hidden].mean() for each in (filled, alone)]
    assert errors[0] < 1.05 * errors[1]


def test_a_rows_own_labels_are_not_among_its_neighbours_counts():
    rng = np.random.default_rng(2)
    X, Y = rng.normal(size=(300, 8)), labels(np.zeros((300, 10)), rng)
    part = learn_parts([Curves, Neighbours], Problem.of(X, Y), Setting(rng))[Neighbours.name]
    left_out, seen = (
        np.corrcoef(each.ravel(), Y.ravel())[0, 1] * Y.size**0.5
        for each in (part.left_out, part.view(Rows(X)).logits)
    )
    assert abs(left_out) < 4 < seen  # in standard errors
