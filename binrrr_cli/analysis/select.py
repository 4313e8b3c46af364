"""Covariates ranked by their evidence, and those selected at a false discovery rate."""

from typing import Any

import numpy as np
import pandas as pd

from binrrr_cli.core.errors import InputError
from binrrr_cli.data import copies
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.encoding import encode
from binrrr_cli.stats.selection.evidence import weigh
lazy from binrrr_cli.data.frames import frame_dataset, reading_of


def select_covariates(
    X: Any, Y: Any, fdr: float = 0.1, *, groups: Any = None, random_state: int = 0, **reading: Any
) -> pd.DataFrame:
    """The table of `binrrr select`, for arrays or DataFrames: a row a covariate, strongest first.

    Rows that share a value of `groups` count as one independent unit. `reading` takes the
    classifier's `group`, `coordinates`, `smiles`, `threshold` and the like.
    """
    if not 0 < fdr < 1:
        raise InputError(f"fdr must lie between 0 and 1, not {fdr}")
    return ranking(frame_dataset(X, Y, groups, reading_of(**reading)), fdr, random_state)


def ranking(data: Dataset, fdr: float, seed: int) -> pd.DataFrame:
    if data.groups is not None and (same := copies.exact(data)) is not None:
        data = data.take(np.sort(np.unique(np.c_[same, data.groups], axis=0, return_index=True)[1]))
    encoding, problem = encode(data)
    widths = [columns.stop - columns.start for columns in encoding.columns]
    owners = np.repeat(np.arange(len(widths)), widths)
    evidence = weigh(problem, owners, len(widths), fdr, np.random.default_rng(seed))
    selected, set_p_values = evidence.selected, evidence.p_values.copy()
    first, set_selected = np.arange(len(widths)), selected.copy()
    for members, p_value in evidence.sets:
        own = list(members)
        first[own], set_selected[own], set_p_values[own] = own[0], True, p_value
    shapes = np.array(["slope", "optimum", "step", "curve"])[evidence.roles]
    shapes[[levels is not None for levels in encoding.levels]] = "levels"
    table = pd.DataFrame(
        {
            "selected": selected,
            "shape": np.where(selected, shapes, ""),
            "log_bayes_factor": evidence.log_bayes_factors,
            "p_value": evidence.p_values,
            "q_value": evidence.q_values,
            "p_value_alone": evidence.p_values_alone,
            "unique_share": evidence.unique,
            "set": first,
            "set_selected": set_selected,
            "set_p_value": set_p_values,
        },
        pd.Index(encoding.names, name="covariate"),
    )
    order = np.lexsort((-evidence.log_bayes_factors, evidence.p_values))
    table = table.iloc[order].assign(set=pd.factorize(first[order])[0] + 1)
    # The selected come first, then each selected set with its members together.
    return table.sort_values(["set_selected", "set"], ascending=[False, True], kind="stable")
