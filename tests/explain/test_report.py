import io
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from benchmarks.explanations import explained, labels
from binrrr_cli import InputError, ReducedRankClassifier, explain
from binrrr_cli.render.figures import styled
from binrrr_cli.reports.explanation import pictures
from binrrr_cli.reports.explanation.figures import grids, planes
from binrrr_cli.reports.explanation.figures.labels import Label, set_labels


def numbers(call, *arguments):
    return pd.read_csv(io.StringIO(call("explain", "model", *arguments, "--format", "csv").stdout))


@pytest.mark.parametrize("method", ["auto", "ridge", "prevalence"])
def test_the_page_stands_alone_and_names_stay_text(call, survey, method):
    X, Y = survey
    X.rename(columns={"depth": "<script>$x$"}).to_csv("X.csv")
    Y.rename(columns={"a": "=SUM(A1)"}).to_csv("Y.csv")
    call("fit", "X.csv", "Y.csv", "--method", method, "--out", "model")
    call("explain", "model", "X.csv", "Y.csv", "--out", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "&lt;script&gt;$x$" in page and "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) <= {"data"}
    assert (page.count("<img") >= 5) == (method != "prevalence")
    assert ("The model found nothing" in page) == (method == "prevalence")
    assert ",=SUM" not in call("explain", "model", "--format", "csv").stdout


@pytest.mark.parametrize(("p", "q"), [(1, 1), (1, 20), (25, 2)])
def test_any_shape_of_model_is_explained(call, folder, p, q):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, p))
    X[:, 1:2] = 7
    ReducedRankClassifier("linear").fit(X, labels(rng, 2 * X[:, [0] * q])).save("model")
    assert (numbers(call).kind == "effect").sum() == p * q
    assert "x0" in call("explain", "model", "--format", "html").stdout


def test_groups_alone_have_a_share():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.integers(10, size=200)})
    Y = labels(rng, 2 * rng.normal(size=(10, 6))[X.site])
    rows = explain(ReducedRankClassifier(group="site").fit(X, Y), X, Y)
    assert "effect" not in set(rows.kind) and "groups: site" in set(rows.covariate)


@pytest.mark.parametrize("name", ["auto-curves", "HMC-logit", "mRRR", "row-factors"])
def test_a_model_of_the_first_release_is_explained(name):
    rows = explain(Path(__file__).parents[1] / "models" / "formats" / "1" / name / "fit.model")
    shares = rows.query("kind == 'variance_share'").groupby("response").estimate.sum()
    assert len(shares) and np.allclose(shares, 1)


def test_a_choice_leaves_the_others_out_and_changes_no_number(call, survey):
    call("fit", "X.csv", "Y.csv", "--out", "model")
    everything = numbers(call)
    chosen = numbers(call, "--responses", "c,a", "--covariates", "hab*", "--figures", "figs")
    assert set(chosen.response.dropna()) == {"a", "c"}
    effects = chosen.query("kind == 'effect'")
    assert len(effects) == 6 and len(effects.merge(everything)) == 6
    shares = chosen.query("kind == 'variance_share'")
    assert {"habitat", "other covariates"} <= set(shares.covariate)
    np.testing.assert_allclose(shares.groupby("response").estimate.sum(), 1)
    for name in "variance-shares", "curves", "effects", "effect-intervals", "biplot":
        assert Path(f"figs/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Path(f"figs/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert f"{name}: " in Path("figs/explain-captions.txt").read_text("utf-8")


def test_python_gives_the_commands_numbers(call, survey):
    X, Y = survey
    X.join(Y).to_csv("both.csv")
    call("fit", "X.csv", "Y.csv", "--out", "model")
    command = numbers(call, "both.csv", "--set-of", "relief=depth", "--set-of", "relief=height")
    frame = explain("model", X, Y, sets={"relief": ["depth", "height"]})
    assert frame.kind.tolist() == command.kind.tolist()
    assert set(frame.row.dropna()) == set(command.row.dropna()) == set(X.index)
    np.testing.assert_allclose(frame[["estimate", "lower"]], command[["estimate", "lower"]])
    with pytest.raises(InputError, match="both of the training tables"):
        explain("model", X)


def test_what_was_a_no_in_training_is_one_in_the_ordination(call, folder):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=80)}, pd.Index([f"s{i}" for i in range(80)], name="id"))
    scores = X.to_numpy() + 3 * rng.normal(size=(80, 1)) + np.zeros(8)
    Y = pd.DataFrame(labels(rng, scores) > 0, X.index).add_prefix("y").astype(int)
    assert not Y.any(axis=1).all()  # a row that no list names
    X.to_csv("X.csv")
    Y.to_csv("Y.csv")
    (found := Y.where(Y > 0)).to_csv("found.csv")
    found.stack().dropna().index.to_frame(name=["id", "sp"]).to_csv("list.csv", index=False)
    for fitted, again in (
        (["found.csv", "--blank", "absent"], ["found.csv"]),
        (["list.csv", "--long"], ["list.csv", "--long"]),
    ):
        call("fit", "X.csv", *fitted, "--method", "linear", "--out", "model")
        pd.testing.assert_frame_equal(
            numbers(call, "X.csv", *again), numbers(call, "X.csv", "Y.csv")
        )
    model = ReducedRankClassifier("linear", blank="absent").fit(X, found)
    pd.testing.assert_frame_equal(explain(model, X, found), explain(model, X, Y))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "model"], "is an input"),
        (["X.csv", "Y.csv", "--out", "Y.csv"], "is an input"),
        (["X.csv"], "none of the model's responses"),
        (["--responses", "e"], "no response 'e'; choose from 'a'"),
        (["--covariates", "depth,snow"], "no covariate 'snow'"),
        (["--set-of", "depth"], "give a name and its covariates"),
        (["--set-of", "depth=height"], "rename the set"),
        (["--set-of", "a=depth", "--set-of", "b=d*"], "'depth' is in both 'a' and 'b'"),
    ],
)
def test_mistakes_are_refused(call, survey, arguments, message):
    call("fit", "X.csv", "Y.csv", "--method", "prevalence", "--out", "model")
    assert message in call("explain", "model", *arguments, code=2).stderr


def test_no_two_names_overlap_in_a_crowded_biplot():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 12))).add_prefix("covariate number ")
    slopes = rng.normal(size=(12, 1)) + 0.2 * rng.normal(size=(12, 80))
    Y = pd.DataFrame(labels(rng, X.to_numpy() @ slopes)).add_prefix("Antrodiella_species_")
    picture = planes.biplot(explained(X, Y, "linear"))
    with styled():
        picture.figure.draw_without_rendering()
        boxes = [
            text.get_window_extent() for text in picture.figure.axes[0].texts if text.get_text()
        ]
    assert len(boxes) > 15 and "not named" in picture.caption
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_no_line_to_a_name_runs_over_another_named_point():
    figure = Figure(figsize=(4, 4))
    axes = figure.add_subplot(xlim=(-1, 1), ylim=(-1, 1))
    places = np.mgrid[:4, :4].reshape(2, -1).T * 0.12
    named = [Label("Care.rosa", place, "k") for place in places]
    assert set_labels(figure, axes, named, places) > len(places) / 2
    leaders = [line.get_xydata() for line in axes.lines if len(line.get_xdata()) == 2]
    assert leaders
    for start, end in leaders:
        others = places[(places != start).any(axis=1)]
        assert cdist(np.linspace(start, end, 200), others).min() > 0.015  # about two points


def test_effects_share_a_scale_and_fit_their_figure_for_one_response():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 11))).add_prefix("Conductivity ")
    found = pictures.pictures(explained(X, labels(rng, 3 * X.to_numpy()[:, :1]), "linear"))
    assert len({axes.get_xlim() for axes in found["effect-intervals"].figure.axes}) == 1
    with styled():
        (figure := found["effects"].figure).draw_without_rendering()
        assert figure.get_tightbbox().x1 < figure.get_figwidth() - 0.05


def test_a_weak_association_is_pale():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 1))
    found = explained(X, labels(rng, X + rng.normal(size=(800, 1)) * np.full(8, 0.8)), "linear")
    mesh = grids.association(found, found.association).figure.axes[0].collections[0]
    assert mesh.get_array().max() < 0.5 and mesh.get_clim() == (-1, 1)


def test_two_values_are_two_points_and_levels_left_out_are_announced():
    rng = np.random.default_rng(0)
    level, grazed = rng.integers(20, size=600), rng.integers(2, size=600)
    X = pd.DataFrame({"region": [f"r{each}" for each in level], "grazed": grazed})
    Y = labels(rng, 2 * rng.normal(size=(20, 4))[level] + 2 * grazed[:, None] - 1)
    curves = pictures.pictures(explained(X, Y, "linear"))["curves"]
    assert "Of the 20 levels of region, the 16" in curves.caption
    (line,) = curves.figure.axes[1].lines
    assert line.get_linestyle() == "None" and len(set(line.get_xdata())) == 2
