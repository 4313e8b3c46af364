from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import binrrr_cli
from binrrr_cli.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def call():
    """Run a command in this process, and check its exit code."""

    def call(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return call


@pytest.fixture(scope="session")
def spider():
    """The paths of the bundled X and Y."""
    bundled = Path(binrrr_cli.__file__).parent / "bundled" / "spider"
    return bundled / "sites.csv", bundled / "species.csv"


@pytest.fixture
def survey(folder):
    """A small X and Y as DataFrames, also saved as X.csv and Y.csv in the working folder."""
    rng = np.random.default_rng(1)
    ids = pd.Index([f"s{row:02}" for row in range(60)], name="site")
    depth, habitat = rng.normal(size=60), rng.choice(["dune", "forêt", "wet heath"], 60)
    height = (2500 + 700 * depth + 300 * rng.normal(size=60)).round(1)
    X = pd.DataFrame({"depth": depth.round(2), "height": height, "habitat": habitat}, ids)
    scores = np.outer(depth, [3, -3, 2, 0]) + np.outer(habitat == "dune", [0, 1, -2, 2])
    Y = pd.DataFrame(scores + rng.logistic(size=(60, 4)) > 0, ids, list("abcd")).astype(int)
    X.to_csv("X.csv")
    Y.to_csv("Y.csv")
    return X, Y
