"""Compounds from their SMILES."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator

from binrrr_cli import InputError, ReducedRankClassifier, evaluate
from binrrr_cli.analysis.explain.ordination import Survey
from binrrr_cli.analysis.model import Model
from binrrr_cli.data.assemble import read_dataset
from binrrr_cli.tables.frame import as_table
from binrrr_cli.tables.reading import Reading

SMILES = ["c1ccccc1O", "CCO", "Cc1ccccc1", "OCC", "C1CCCCC1N", "C(C)(C)(C)(C)C", "CCCl", "CCO"]


@pytest.fixture
def table(folder):
    table = pd.DataFrame({"smiles": SMILES, "a": [1, 0] * 4, "b": [None, 1, 0, 0] * 2})
    table.to_csv("t.csv", index=False)
    return table


def read(**options):
    return read_dataset(None, Path("t.csv"), Reading(smiles="smiles", **options))


def test_fingerprints_and_scaffolds(table):
    data = read(group=("scaffold",))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    molecules = filter(None, map(Chem.MolFromSmiles, SMILES))
    expected = [morgan.GetFingerprintAsNumPy(molecule) for molecule in molecules]
    np.testing.assert_array_equal(data.inputs.sparse.values.toarray(), expected)
    assert data.groups.tolist() == [0, 1, 0, 1, 2, 3, 1] and not data.roles.groups
    assert "does not parse: 'C(C)(C)(C)(C)C' (row 7)" in " ".join(data.notes)
    table.assign(scaffold=list("uuuuvvvv")).to_csv("t.csv", index=False)
    assert read(group=("scaffold",)).roles.groups == ("scaffold",)


def test_names_and_numbers_of_compounds_are_no_responses(table):
    named = table.assign(num=range(1, 9), name=[f"drug {i}" for i in range(8)])
    named[["num", "name", "a", "b", "smiles"]].to_csv("t.csv", index=False)
    assert (read().responses, read().id_name) == (("a", "b"), "num")


def test_a_list_of_results(table):
    wide = read().take(np.arange(6))
    table[:7].melt("smiles").to_csv("t.csv", index=False)
    np.testing.assert_array_equal(read(long=True).Y, wide.Y)


def test_a_smiles_that_does_not_parse_gets_no_prediction(table, call):
    call("fit", "t.csv", "--smiles", "smiles", "--out", "m")
    result = call("predict", "m", "t.csv")
    written = pd.read_csv(io.StringIO(result.stdout), index_col="smiles")
    assert list(written.index) == SMILES and written.a.isna().tolist() == [i == 5 for i in range(8)]
    assert "(row 7)" in result.stderr
    assert SMILES[5] not in call("predict", "m", "t.csv", "--top", 9).stdout
    model = ReducedRankClassifier.load("m")
    with pytest.warns(UserWarning, match="does not parse"):
        np.testing.assert_allclose(model.predict_proba(table), written, atol=1e-6)
    with pytest.raises(InputError, match="does not parse"):
        model.predict(table)


def test_the_other_rows_keep_their_places(table, call):
    X, Y = table[["smiles"]], table[["a", "b"]]
    folds = [0, 0, 1, 1, 1, 0, 0, 0]
    _, held = evaluate(X, Y, "ridge", smiles="smiles", folds=folds, predictions=True, n_jobs=1)
    assert set(held["id"]) == set(range(8)) - {5}
    assert len(call("complete", "t.csv", "--smiles", "smiles").stdout.splitlines()) == 9


def test_the_table_that_was_fitted_serves_again(table, call):
    table.assign(smiles=["", *SMILES[1:]]).to_csv("t.csv", index=False)
    call("fit", "t.csv", "--smiles", "smiles", "--out", "m")
    assert "not used" not in call("predict", "m", "t.csv", "--given", "t.csv").stderr
    assert "Read 8 rows" in call("explain", "m", "t.csv").stderr
    survey = Survey.of(Model.load(Path("m")).roles.read(as_table(table, "X")), None, SMILES)
    assert len(survey.inputs) == 7 and survey.names == SMILES[:5] + SMILES[6:]


def test_without_rdkit_the_extra_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(InputError, match=r"binrrr\[chem\]"):
        read()
