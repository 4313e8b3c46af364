"""The model of `binrrr complete`, in the style of scikit-learn's imputers."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from binrrr_cli.analysis.complete import Completion, ball_settings, configure
from binrrr_cli.core import responses
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import using_cores
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import AnyLabels, Floats
from binrrr_cli.data.frames import frame_dataset, reading_of
from binrrr_cli.data.given import known_labels
from binrrr_cli.estimators.arguments import seed_of, typed_classes
from binrrr_cli.tables.frame import as_pandas, as_table
from binrrr_cli.tables.reading import Reading


class BinaryMatrixCompleter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill the gaps of a yes/no matrix from the pattern of its other cells.

    X is an array or a DataFrame with NaN in its gaps, or a sparse matrix that stores exactly the
    observed cells, with no as −1 or as a stored 0. The rows to transform may be new ones.

    Parameters
    ----------
    method
        "auto", or "nuclear" for the likelihood on a nuclear-norm ball.
    radius, max_abs, link
        The settings of "nuclear". Without a radius, held-out cells choose it.
    settings
        Any other settings of the method, as `--set` gives them.
    fill
        What `transform` puts in a gap: "labels", in X's own coding, or "probabilities", in which
        case the observed cells become 0 and 1, as counts and ratings always do.
    threshold
        Values above it are yes. It is needed only for codings such as ratings.
    traits, tree
        A DataFrame indexed by X's columns, and the path of a Newick tree whose tips they are.
    n_jobs, random_state
        As for `ReducedRankClassifier`.

    Attributes
    ----------
    diagnostics_
        Facts about the fit; for "nuclear", its radius, objective and duality gap.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        radius: float | None = None,
        max_abs: float | None = None,
        link: str = "logistic",
        fill: str = "labels",
        threshold: float | None = None,
        settings: Mapping[str, Any] | None = None,
        traits: Any = None,
        tree: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method, self.settings = method, settings
        self.radius, self.max_abs, self.link = radius, max_abs, link
        self.fill, self.threshold, self.traits, self.tree = fill, threshold, traits, tree
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any = None) -> BinaryMatrixCompleter:
        """Learn from the observed cells of X."""
        if self.fill not in ("labels", "probabilities"):
            raise InputError(f"fill must be 'labels' or 'probabilities', not {self.fill!r}")
        values = ball_settings(self.radius, self.max_abs, self.link) | dict(self.settings or {})
        method, settings = configure(self.method, values)
        reading = reading_of(threshold=self.threshold, tree=self.tree, blank="missing")
        data = frame_dataset(None, X, None, reading, self.traits)
        validate_data(self, as_pandas(X), reset=True, skip_check_array=True)
        with using_cores(self.n_jobs):
            self.fit_ = Completion.of(data, method, settings, seed_of(self.random_state)).fit
        self.coding_, self.diagnostics_ = data.coding, self.fit_.diagnostics()
        self._trained_on = _digest(data.Y)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """X with its gaps filled. The observed cells are kept."""
        rows, given = self._inputs(X)
        yes, known = self.fit_.predict(rows, given).probabilities(), responses.as_table(given)
        if self.fill == "probabilities":
            return np.where(known == 0, yes, known > 0)
        classes = typed_classes(self.coding_.classes, np.dtype(float))
        return np.where(np.where(known == 0, yes > 0.5, known > 0), classes[:, 1], classes[:, 0])

    def predict_proba(self, X: Any) -> Floats:
        """The model's P(yes) for every cell, the observed ones too."""
        rows, given = self._inputs(X)
        return self.fit_.predict(rows, given).probabilities()

    def predict_cells(self, X: Any, rows: Any, columns: Any) -> Floats:
        """P(yes) at the cells `X[rows, columns]` alone, for a matrix too large to fill."""
        all_rows, given = self._inputs(X)
        places = np.broadcast_arrays(*np.atleast_1d(rows, columns))
        for place, size in zip(places, given.shape, strict=True):
            if place.dtype.kind not in "iu" or ((place < -size) | (place >= size)).any():
                raise InputError(f"rows and columns must be positions in X, of shape {given.shape}")
        at, across = (
            np.ravel(place) % size for place, size in zip(places, given.shape, strict=True)
        )
        yes = self.fit_.cell_probabilities(all_rows, given, at, across)
        return yes.reshape(places[0].shape)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _inputs(self, X: Any) -> tuple[Rows, AnyLabels]:
        """The training matrix as a whole is known to be that. Any other rows are new ones."""
        check_is_fitted(self)
        table = as_table(X, "X")
        validate_data(self, as_pandas(X), reset=False, skip_check_array=True)
        given, _ = known_labels(self.coding_, table.all_names, table, Reading(blank="missing"))
        rows = Rows(np.empty((len(table), 0)))
        return rows.as_trained() if _digest(given) == self._trained_on else rows, given


def _digest(Y: AnyLabels) -> bytes:
    rows, columns = Y.nonzero()
    cells = np.array([rows, columns, Y[rows, columns] if len(rows) else []], np.int64)
    return hashlib.sha256(repr(Y.shape).encode() + cells.tobytes()).digest()
