"""Places, traits, trees and counts, with fewer replicates than their benchmark."""

import numpy as np
import pytest
from auto.simulated import at_least, at_most, labels

from benchmarks import ecology
from benchmarks.honesty import replicated
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import Responses
from binrrr_cli.core.rows import Rows
from binrrr_cli.methods.auto.features.space import Space


def test_what_is_pure_noise_costs_next_to_nothing():
    found = replicated(ecology.noise, 3, n=100, q=20)
    assert [name for name in found if not at_most(found[name], 1.005)] == []
    assert found.max(axis=None) < 1.03


@pytest.mark.parametrize("design", [ecology.ratings, ecology.potencies])
def test_grades_inform_a_fit_without_dense_covariates(design):
    found = replicated(design, 3)
    assert at_most(found["noise"], 1.005) and not at_least(found["informative"], 1)
    assert found["informative"].max() < found["noise"].min()


def test_the_spatial_range_is_not_overstated():
    def log_ratio(rng, n=400, length=0.04):
        places = rng.random((n, 2))
        Y = labels(1.5 * ecology.field(rng, places, length, 20), rng)
        problem = Problem(Rows(np.zeros((n, 0)), coordinates=places), Responses(Y))
        return {"log ratio": np.log(Space.learn(problem, rng).range / length)}

    found = replicated(log_ratio, 6)["log ratio"]
    assert at_least(found, -0.15) and at_most(found, 0.15)
    assert not at_least(found, np.log(1.5))


def test_a_response_that_was_never_observed_is_predicted_from_its_traits():
    found = replicated(ecology.new_responses, 2, n=120, q=40, unseen=10)
    assert found["with traits"].max() < 0.04 < found["without"].min()


def test_the_number_of_species_is_covered():
    found = replicated(ecology.richness, 3, n=150, q=30, new=150)
    for name in found:
        assert at_least(found[name], 0.86) and at_most(found[name], 0.96), name


def test_a_survey_is_the_same_across_the_date_line_and_at_a_pole():
    found = ecology.globe(np.random.default_rng(0), n=150, q=8)
    without = found.pop("no coordinates")
    assert np.ptp(list(found.values())) < 0.2 * (without - found["equator"])
    assert found["equator"] < 0.85 * without
