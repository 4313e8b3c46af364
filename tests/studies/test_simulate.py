import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies.processes import rows

from binrrr_cli import PointFit, register
from binrrr_cli.bundled.catalogue import SPIDER
from binrrr_cli.studies.config import study_from
from binrrr_cli.studies.contestants import MethodEntry, contestants_of
from binrrr_cli.studies.folder.rows import locked
from binrrr_cli.studies.kinds.resampling import DataStudy
from binrrr_cli.tables.reading import Reading

A, B = Path("a"), Path("b")
SAMPLED = {
    "methods": ["LMC-H", "MALA-logit", "mRRR"],
    "iterations": 300,
    "burn_in": 100,
    "replicates": 2,
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_rows_have_the_documented_columns_and_errors_are_shares(run):
    printed = run(A, **SAMPLED).stdout
    table = pd.read_csv(A / "replicates.csv")
    assert ",".join(table).startswith(
        "n,p,q,rank,truth,setting,missing,protocol,replicate,method,"
        "error_paper,error_new_rows,acceptance,seconds"
    )
    assert len(table) == 4 * 2 * 3
    assert table.error_new_rows.between(0.001, 0.6).all()
    assert table.acceptance[table.method == "MALA-logit"].between(0.1, 0.9).all()
    assert "error_new_rows" in printed


def test_rows_do_not_depend_on_workers(run):
    run(A, **SAMPLED)
    run(B, "--jobs", 2, **SAMPLED)
    assert rows(A) == rows(B)


@pytest.mark.parametrize("protocol", ["published", "corrected"])
def test_rows_do_not_depend_on_the_rest_of_the_grid(run, protocol):
    run(A, **SAMPLED | {"protocol": protocol, "methods": ["vandal", "guess", *SAMPLED["methods"]]})
    run(
        B, **SAMPLED | {"protocol": protocol, "methods": ["mRRR", "MALA-logit"], "settings": "II.2"}
    )
    assert set(rows(B)) < set(rows(A))
    run("other", "--seed", 2, **SAMPLED | {"protocol": protocol})
    assert not set(rows(Path("other"))) & set(rows(A))


def test_methods_share_their_data_and_their_stream_and_replicates_do_not(run):
    run(A, methods=["guess", {"label": "twin", "method": "guess"}])
    table = pd.read_csv(A / "replicates.csv").pivot(
        index=["cell", "replicate"], columns="method", values="error_new_rows"
    )
    assert (table.guess == table.twin).all()
    assert table.guess.nunique() > 12


def test_a_larger_study_computes_only_its_new_rows(run):
    run(A, replicates=2, settings="I.1", methods="guess")
    before = (A / "replicates.csv").read_bytes()
    assert "28 rows computed, 4 kept" in run(A).stderr
    assert (A / "replicates.csv").read_bytes().startswith(before)
    run(B)
    assert rows(A) == rows(B)
    assert "0 rows computed" in run(A, replicates=1).stderr
    assert rows(A) == rows(B)


def test_shards_hold_each_row_once(run):
    run(A)
    shards = [Path(f"shard{index}") for index in (1, 2, 3)]
    for index, folder in enumerate(shards, start=1):
        run(folder, "--shard", f"{index}/3")
    assert rows(*shards) == rows(A)
    assert all(8 <= len(rows(folder)) <= 16 for folder in shards)


def test_each_shard_has_a_folder_of_its_own(call):
    call("simulate", "smoke", "--shard", "2/4", "--set", "methods=prevalence", "--jobs", 1)
    assert rows(Path("results/runs/smoke-shard-2-of-4"))
    for bad in "0/4", "5/4", "2", "a/b":
        assert "I/N" in call("simulate", "smoke", "--shard", bad, code=2).stderr


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"protocol": "published"}, "protocol was corrected"),
        ({"methods": [{"method": "guess", "noise": 2}]}, "guess: noise was 1.0"),
        ({"methods": [{"method": "vandal", "label": "prevalence"}]}, "method was prevalence"),
        ({"settings": [{"label": "own", "switch": 0.2}]}, "switch was 0.1"),
        ({"approximation_sd": 2}, "approximation_sd was 1.0"),
        ({"n": 31}, "shares no cell"),
    ],
)
def test_a_folder_with_a_different_study_is_refused_and_left_untouched(run, changes, cause):
    study = {"settings": [{"label": "own", "switch": 0.1}], "truth": "approximate"}
    run(A, **study)
    before = contents(A)
    assert cause in run(A, code=2, **study | changes).stderr
    assert contents(A) == before


def test_a_folder_that_another_run_writes_to_is_refused(run):
    run(A, replicates=1)
    with locked(A):
        before = contents(A)
        assert "another run" in run(A, code=2).stderr
        assert contents(A) == before


@pytest.mark.parametrize("name", ["manifest.json", "replicates.csv"])
def test_a_folder_with_someone_elses_file_is_refused(run, name):
    A.mkdir()
    (A / name).write_text("{}")
    assert name in run(A, code=2).stderr
    assert contents(A) == {name: b"{}"}
    run(A / name, code=2)


def test_a_changed_or_faulty_plugin_is_refused(call):
    source = Path(__file__).with_name("plugin.py").read_text()
    command = ["simulate", "smoke", "--set", "methods=guess", "--jobs", 1, "--plugin", "own.py"]
    Path("own.py").write_text(source)
    call(*command)
    Path("own.py").write_text(source.replace("slopes + ", "slopes - "))
    assert "--recompute" in call(*command, code=2).stderr
    Path("own.py").write_text("\n1 / 0\n")
    assert "own.py, line 2: ZeroDivisionError" in call(*command, code=2).stderr
    Path("own.py").write_text(source.replace("problem.X, problem.Y)", "problem.X, problem.Z)"))
    line = source[: source.index("problem.X, problem.Y)")].count("\n") + 1
    assert f"own.py, line {line}: AttributeError" in call(*command, "--out", B, code=2).stderr


def test_a_zero_score_is_an_error(run):
    run(A, methods="vandal")
    assert (pd.read_csv(A / "replicates.csv").error_new_rows == 1).all()


def test_named_files_give_the_rows_of_the_bundled_data_until_they_change(call):
    call("example", "spider", "own")
    options = ["--replicates", 3, "--jobs", 1, "--set", "methods=mRRR", "--set", "missing=0,0.2"]
    own = ["own/spider.yaml", "--set", "X=sites.csv", "--set", "Y=species.csv", "--out", B]
    call("simulate", "spider", "--out", A, *options)
    assert "count > 0" in call("simulate", *own, *options).stderr
    bundled, named = (pd.read_csv(folder / "replicates.csv") for folder in (A, B))
    assert list(bundled.error_paper) == list(named.error_paper)
    assert str(Path.cwd()) not in json.dumps(json.loads((B / "manifest.json").read_text()))
    Path("own/species.csv").write_text(Path("own/species.csv").read_text().replace(",25,", ",0,"))
    assert "input Y has changed" in call("simulate", *own, *options, code=2).stderr


def test_held_out_rows_keep_their_groups_whole():
    sites = pd.read_csv(SPIDER / "sites.csv").assign(
        dune=lambda table: table.index // 4, row=range(28)
    )
    sites.to_csv("sites.csv", index=False)
    files = {"X": "sites.csv", "Y": str(SPIDER / "species.csv")}
    study = study_from({"study": "data", "group": "dune", "test_rows": 5, **files}, "config")
    study.prepare(Path())
    (cell,) = study.cells()
    fitted = []
    register(
        "spy",
        lambda problem, *_: fitted.append(problem) or PointFit(np.ones(12), np.zeros((7, 12))),
    )
    score = study.replicate(cell, study.rng(cell, 1, "data"))
    error = score(*contestants_of(MethodEntry.model_validate("spy"), {}, {}), None)[
        "error_new_rows"
    ]
    kept = fitted[0].X[:, -1].astype(int)
    assert sorted(np.bincount(kept // 4, minlength=7)) == [0, 0, 4, 4, 4, 4, 4]
    held = pd.read_csv(SPIDER / "species.csv").drop(index=kept, columns="id")
    assert error == pytest.approx((held == 0).to_numpy().mean())


def test_a_data_study_takes_every_reading_option_as_the_commands_spell_it(call):
    assert {field.name for field in fields(Reading)} <= DataStudy.model_fields.keys()
    Path("own").mkdir()
    species = pd.read_csv(SPIDER / "species.csv", index_col="id")
    pd.read_csv(SPIDER / "sites.csv").to_csv("own/X.txt", sep="|", index=False)
    species.T.to_csv("own/Y.txt", sep="|")
    traits = pd.DataFrame({"size": range(12)}, species.columns.rename("name"))
    traits.to_csv("own/traits.csv", sep="|")
    Path("own/study.yaml").write_text(
        "{study: data, X: X.txt, Y: Y.txt, separator: bar, transpose: true, traits: traits.csv}"
    )
    options = [
        "--replicates",
        2,
        "--jobs",
        1,
        "--set",
        "methods=prevalence",
        "--set",
        "test_rows=5",
    ]
    call("simulate", "own/study.yaml", "--out", A, *options)
    call("simulate", "spider", "--out", B, *options)
    own, bundled = (list(pd.read_csv(run / "replicates.csv").log_loss) for run in (A, B))
    assert own == bundled
    (2 * traits).to_csv("own/traits.csv", sep="|")
    again = ["simulate", "own/study.yaml", "--out", A, *options]
    assert "input traits has changed" in call(*again, code=2).stderr
    assert "header: give" in call(*again, "--set", "header=first", code=2).stderr
