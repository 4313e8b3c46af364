"""Rows from changed code are never reused or mixed in silence."""

import hashlib
import io
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from studies.freeze import FOLDER
from studies.processes import rows

from binrrr_cli.methods import registry
from binrrr_cli.studies.folder.manifest import Manifest

A, B = Path("a"), Path("b")
PLUGIN = """
import numpy as np
from binrrr_cli import PointFit, register
{top}
def fit(problem, settings, rng):
    {inside}
    return PointFit(np.zeros(problem.Y.shape[1]), SIGN * problem.X.T @ problem.Y)
register("own", fit)
"""
# Ways to reach the file that holds SIGN: (the plugin's top, the top of its fit, that file)
IMPORTS = {
    "beside it": ("from helper import SIGN", "", "helper.py"),
    "inside a function": ("", "from helper import SIGN", "helper.py"),
    "lazily": ("lazy from helper import SIGN", "", "helper.py"),
    "through a package": ("from kit import SIGN", "", "kit/deep/values.py"),
    "from a bare folder": ("import lib.helper as h; SIGN = h.SIGN", "", "lib/helper.py"),
    "on its own path": (
        "import sys; sys.path.insert(0, 'lib')",
        "from helper import SIGN",
        "lib/helper.py",
    ),
    "by a computed name": ("SIGN = __import__('hel' + 'per').SIGN", "", "helper.py"),
}


def write(name, text):
    """With one time stamp, so that neither it nor Python's bytecode cache tells versions apart."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    os.utime(name, (1e9, 1e9))


@pytest.fixture
def own(run):
    write("own.py", PLUGIN.format(top="from helper import SIGN", inside=""))
    write("helper.py", "SIGN = -1")
    return lambda out, *options, **more: run(
        out, "--plugin", "own.py", *options, methods=["own", "prevalence"], **more
    )


def table(folder):
    return pd.read_csv(folder / "replicates.csv", dtype={"revision": str})


@pytest.mark.parametrize("way", IMPORTS)
def test_a_mended_helper_is_refused_and_then_recomputed_alone(own, way):
    top, inside, file = IMPORTS[way]
    Path("helper.py").unlink()
    write("own.py", PLUGIN.format(top=top, inside=inside))
    write("kit/__init__.py", "from .deep.values import SIGN")
    write(file, "SIGN = -1")
    own(A)
    before = (A / "replicates.csv").read_bytes()
    write("unrelated.py", "SIGN = 0")
    assert "0 rows computed" in own(A).stderr

    write(file, "SIGN = +1")
    for replicates in 4, 6:
        assert "16 of own (revision code-" in own(A, code=2, replicates=replicates).stderr
    assert (A / "replicates.csv").read_bytes() == before
    assert "16 rows computed, 16 kept" in own(A, "--recompute").stderr
    assert table(A).query("method == 'own'").error_new_rows.max() < 0.5
    assert list(pd.read_csv(A / "superseded-1.csv").error_new_rows > 0.5) == [True] * 16
    own(B)
    assert rows(A) == rows(B)


def test_workers_run_the_code_that_the_rows_record(own):
    own(A, "--jobs", 2)
    write("helper.py", "SIGN = +1")
    own(A, "--jobs", 2, "--recompute")  # on the workers that ran the old helper
    own(B)
    assert rows(A) == rows(B)


def test_a_plugin_keeps_its_revision_in_another_folder(own, run):
    own(A)
    Path("moved").mkdir()
    for name in "own.py", "helper.py":
        Path(name).rename(Path("moved", name))
    assert "0 rows computed" in run(A, "--plugin", "moved/own.py", methods="own").stderr


def test_a_fault_in_a_helper_names_its_line(own):
    write("helper.py", "\n\nSIGN = 1 / 0")
    assert "helper.py, line 3: ZeroDivisionError" in own(A, code=2).stderr


@pytest.mark.parametrize("seed", [1, 2])
def test_a_report_keeps_revisions_apart_and_pools_the_rest(call, own, seed):
    own(A)
    write("helper.py", "SIGN = +1")
    own(B, seed=seed)
    result = call("report", A, B, "--format", "csv")
    assert "own come from different code" in result.stderr
    cells = pd.read_csv(io.StringIO(result.stdout))
    assert set(cells.query("method == 'prevalence'").replicates) == {4 * seed}
    for folder in A, B:
        stored = table(folder).query("method == 'own'")
        shown = cells[cells.method == f"own (revision {stored.revision.iloc[0]})"]
        assert shown["mean"].mean() == pytest.approx(100 * stored.error_new_rows.mean())


def test_a_new_revision_of_a_built_in_method_is_not_built_on(call, run, monkeypatch):
    run(A)
    monkeypatch.setitem(registry._REVISIONS, "prevalence", 99)
    assert "this binrrr has revision 99" in call("report", A).stdout
    assert "now 99" in run(A, settings="I.1", missing=[0, 0.5], code=2).stderr
    assert "4 rows computed, 20 kept" not in run(A, methods="guess", replicates=5).stderr
    run(A, "--recompute", replicates=2)
    assert list(table(A).query("method == 'prevalence'").revision) == ["99"] * 8


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_folder_of_0_1_0_resumes_for_the_methods_that_have_not_changed(
    call, monkeypatch, cut_off
):
    shutil.copytree(FOLDER / "release-0.1.0/others", A)
    old = table(A)
    command = ["simulate", FOLDER / "others.yaml", "--out", A, "--jobs", 1, "--replicates", 2]
    assert "auto are of its revision 1" in call("report", A).stdout
    assert "2 of ridge (revision 1, now" in call(*command, code=2).stderr
    if cut_off:  # between the rows' new columns and the manifest's
        with monkeypatch.context() as patch:
            patch.setattr(Manifest, "write", lambda *_: Path("absent").rmdir())
            call(*command, "--set", "methods=prevalence", code=1)
    assert "2 rows computed, 2 kept" in call(*command, "--set", "methods=prevalence").stderr
    pd.testing.assert_frame_equal(table(A)[old.columns][: len(old)], old)
    assert list(table(A).log_loss.notna()) == [False] * len(old) + [True] * 2
    call(*command, "--set", "methods=ridge,prevalence", "--recompute")
    assert set(pd.read_csv(A / "superseded-1.csv").method) == {"ridge"}


def test_the_data_study_of_0_1_0_resumes(call):
    shutil.copytree(FOLDER / "release-0.1.0/data", A)
    command = ["simulate", FOLDER / "data.yaml", "--out", A, "--jobs", 1, "--replicates", 3]
    assert "12 rows computed, 24 kept" in call(*command).stderr
    manifest = json.loads((A / "manifest.json").read_text())
    manifest["inputs"]["as read"] = "by another release"
    (A / "manifest.json").write_text(json.dumps(manifest))
    assert "no longer read as the same numbers" in call(*command, code=2).stderr


@pytest.mark.parametrize(("top", "code"), [("SIGN = 1", 0), ("from helper import SIGN", 2)])
def test_plugin_rows_of_0_1_0_are_kept_only_if_their_one_file_was_all_their_code(own, top, code):
    write("own.py", PLUGIN.format(top=top, inside=""))
    own(A)
    table(A).loc[:, :"cell"].to_csv(A / "replicates.csv", index=False)
    manifest = json.loads((A / "manifest.json").read_text())
    digest = hashlib.sha256(Path("own.py").read_bytes()).hexdigest()
    manifest["methods"]["own"] = {"method": "own", "plugin file": digest}
    old = manifest | {"format": 1, "columns": list(table(A))}
    (A / "manifest.json").write_text(json.dumps(old))
    assert ("--recompute" if code else "32 kept") in own(A, code=code).stderr


@pytest.mark.parametrize(
    ("column", "value"),
    [("error_new_rows", 1.5), ("error_paper", -0.1), ("coverage", 2), ("log_loss", float("inf"))],
)
def test_an_impossible_value_is_refused(call, run, column, value):
    run(A)
    rows = table(A)
    rows.loc[3, column] = value
    rows.to_csv(A / "replicates.csv", index=False)
    assert f"line 5 has a value of {column}" in call("report", A, code=2).stderr


@pytest.mark.parametrize(("last", "code"), [(0.5, 0), (-9999, 2)])
def test_data_that_0_1_0_read_otherwise_need_a_new_folder(call, survey, last, code):
    survey[0].assign(depth=[*survey[0].depth[:-1], last]).to_csv("X.csv")
    Path("own.yaml").write_text("{study: data, X: X.csv, Y: Y.csv, methods: prevalence}")
    command = ["simulate", "own.yaml", "--replicates", 2, "--jobs", 1, "--out", A]
    call(*command)
    manifest = json.loads((A / "manifest.json").read_text())
    manifest["inputs"] = {key: manifest["inputs"][key] for key in "XY"}
    (A / "manifest.json").write_text(json.dumps(manifest))
    assert ("no-data codes or" if code else "2 kept") in call(*command, code=code).stderr
