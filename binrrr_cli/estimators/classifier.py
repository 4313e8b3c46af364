"""The model of `binrrr fit` and `binrrr predict`, as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from binrrr_cli.analysis.model import Model
from binrrr_cli.core import responses
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.files import replacing
from binrrr_cli.core.limits import using_cores
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.data.frames import KEYWORDS, frame_dataset, frame_kin, reading_of, require_same_rows
from binrrr_cli.data.given import known_labels
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.estimators import arguments
from binrrr_cli.estimators.recoding import refuse_misread_ranks
from binrrr_cli.methods import registry
from binrrr_cli.methods.paper.draws import DrawsFit
from binrrr_cli.stats import metrics
from binrrr_cli.tables.answers import Answers
from binrrr_cli.tables.frame import as_table, column_names, has_names, is_sparse
from binrrr_cli.tables.reading import Reading
from binrrr_cli.tables.sparse import padded


class ReducedRankClassifier(ClassifierMixin, BaseEstimator):
    """Predict many yes/no responses at once from shared covariates.

    X and Y are arrays, sparse matrices, or frames of pandas, polars or Arrow, read by the rules of
    the commands: text columns are categories, and NaN means not observed. A one-dimensional y
    makes this an ordinary binary classifier.

    Parameters
    ----------
    method
        Any method of `binrrr fit`, such as "auto", "linear" or "MALA-H".
    settings
        The method's settings, as `--set` gives them.
    group
        One or more columns of X, each of which is a random effect.
    coordinates, degrees
        The two columns of X with the rows' places, and whether they are longitude and latitude.
    traits
        A DataFrame indexed by response.
    tree
        The path of a Newick tree whose tips are responses.
    smiles
        The column of X with compounds, whose fingerprints become covariates.
    categorical
        Numeric columns that are categories. An array's columns are named x0, x1, and so on.
    positive, negative, threshold, na, blank
        How to read Y, as the options of those names do.
    dayfirst
        Whether the day comes first in dates such as 01/02/2024.
    n_jobs
        The cores to use; by default, all.
    random_state
        The seed. The default gives the same model as the command.

    Attributes
    ----------
    classes_
        No and yes for each response, of shape (responses, 2); (2,) for a single y.
    responses_
        The names of the responses.
    diagnostics_
        Facts about how the fit went.
    model_
        The fitted model, as a model file holds it.
    notes_
        What was read, in the words of the command.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        group: Any = None,
        coordinates: Any = None,
        degrees: bool = False,
        traits: Any = None,
        tree: Any = None,
        smiles: str | None = None,
        categorical: Any = None,
        positive: Any = None,
        negative: Any = None,
        threshold: float | None = None,
        na: Any = None,
        blank: str | None = None,
        dayfirst: bool | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method, self.settings = method, settings
        self.group, self.coordinates, self.degrees = group, coordinates, degrees
        self.traits, self.tree, self.smiles, self.categorical = traits, tree, smiles, categorical
        self.positive, self.negative, self.threshold = positive, negative, threshold
        self.na, self.blank, self.dayfirst = na, blank, dayfirst
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> ReducedRankClassifier:
        """Rows that share a value of `groups` share a random effect, which is not stored."""
        if y is None:
            raise InputError("this classifier requires y to be passed, but the target y is None")
        X, (Y, self._single) = arguments.checked(X), arguments.as_columns(y)
        data = frame_dataset(X, Y, groups, self._reading(Y, self._single), self.traits)
        if not data.inputs.says_anything:
            raise InputError(
                " ".join(
                    ["X has no covariate.", *data.covariates.notes, "Give smiles= for compounds"]
                )
            )
        arguments.warn([*data.covariates.notes, *data.unused_by(registry.find(self.method))])
        with using_cores(self.n_jobs):
            seed = arguments.seed_of(self.random_state)
            model = Model.train(data.in_id_order(), self.method, self.settings, seed)
        dtype = Y.dtype if is_sparse(Y) else np.asarray(Y[:1]).dtype
        self._adopt(model, column_names(X, "x"), has_names(X), dtype)
        self.notes_ = data.notes
        return self

    def predict_proba(
        self, X: Any, given: Any = None, *, traits: Any = None, tree: Any = None
    ) -> Floats:
        """P(yes), of shape (rows, responses). `given` is like Y, with NaN for what is unknown.

        `traits` and `tree` add a column for each response in them that was never observed, after
        the model's own and in their order. So they do in the other methods that take them.
        """
        model, inputs, known = self._widened(*self._inputs(X, given), traits, tree)
        with using_cores(self.n_jobs):
            yes = inputs.blanked(model.predict(inputs, known).probabilities())
        return np.hstack([1 - yes, yes]) if self._single and yes.shape[1] == 1 else yes

    def predict(
        self, X: Any, given: Any = None, *, traits: Any = None, tree: Any = None
    ) -> np.ndarray:
        """Yes or no, in the coding of the training Y."""
        rows = self._inputs(X, given, all_readable=True)
        model, inputs, known = self._widened(*rows, traits, tree)
        with using_cores(self.n_jobs):
            return self._spelled(model.is_yes(inputs, known))

    def predict_interval(
        self, X: Any, level: float = 0.9, given: Any = None, *, traits: Any = None, tree: Any = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper credible limits of each P(yes)."""
        model, inputs, known = self._widened(*self._inputs(X, given), traits, tree)
        limits = model.predict(inputs, known).interval(arguments.level_of(level))
        lower, upper = (self._shaped(inputs.blanked(each)) for each in limits)
        return lower, upper

    def predict_richness(
        self,
        X: Any,
        level: float | None = None,
        given: Any = None,
        *,
        traits: Any = None,
        tree: Any = None,
    ) -> Any:
        """Each row's expected number of yeses. With a `level`, a triple: that, and the lower and
        upper limits of the number that a survey of the row would find."""
        model, inputs, known = self._widened(*self._inputs(X, given), traits, tree)
        richness = inputs.blanked(model.richness(inputs, known))
        if level is None:
            return richness
        limits = model.richness_interval(inputs, known, arguments.level_of(level))
        return (richness, *map(inputs.blanked, limits))

    def sample_responses(
        self,
        X: Any,
        n_draws: int = 1,
        given: Any = None,
        random_state: Any = 0,
        *,
        traits: Any = None,
        tree: Any = None,
    ) -> np.ndarray:
        """Joint draws of all responses, of shape (rows, draws, responses), in the coding of Y."""
        rows = self._inputs(X, given, all_readable=True)
        model, inputs, known = self._widened(*rows, traits, tree)
        if n_draws < 1:
            raise InputError(f"n_draws must be at least 1, not {n_draws}")
        rng = np.random.default_rng(arguments.seed_of(random_state))
        return self._spelled(model.sample(inputs, known, n_draws, rng))

    def novelty(self, X: Any) -> Floats:
        """A number for each row. Above 1, the row is unlike all training rows."""
        inputs, _ = self._inputs(X, None, warn_of_range=False)
        return inputs.blanked(self.model_.novelty(inputs))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the observed cells that are predicted correctly."""
        inputs, Y = self._inputs(X, None, warn_of_range=False)[0], self._labels(X, y, self.blank)
        weights = (Y != 0) * np.reshape(1 if sample_weight is None else sample_weight, (-1, 1))
        weights = np.nan_to_num(inputs.blanked(weights))
        return float(np.average(self.model_.is_yes(inputs) == (Y > 0), weights=weights))

    @staticmethod
    def neg_log_loss(estimator: Any, X: Any, y: Any) -> float:
        """A `scoring=` for this classifier or a Pipeline that ends in it, which allows NaN in y."""
        classifier = estimator[-1] if hasattr(estimator, "steps") else estimator
        Y = classifier._labels(X, y, classifier.blank)
        yes = estimator.predict_proba(X)[:, -Y.shape[1] :]
        Y[np.isnan(yes)] = 0
        return -metrics.observed_mean(metrics.log_losses(np.nan_to_num(yes), Y), Y)

    def draws(self) -> dict[str, Floats]:
        """A sampler's draws of `intercept` and `slope`, with chain and draw as the first axes."""
        check_is_fitted(self)
        if not isinstance(self.model_.fit, DrawsFit):
            raise InputError(f"{self.model_.method} makes no draws; fit with the method HMC-logit")
        return self.model_.fit.draws()

    @classmethod
    def load(cls, path: str | Path) -> ReducedRankClassifier:
        """The fitted classifier in a model file."""
        model = Model.load(Path(path))
        loaded = cls(model.method, settings=model.settings or None, random_state=model.seed)
        loaded._single, loaded.notes_ = False, ()
        loaded._adopt(model, model.roles.needed, True, np.dtype(int))
        return loaded

    def save(self, path: str | Path) -> None:
        """Write a model file for `binrrr predict` and `binrrr explain`."""
        check_is_fitted(self)
        with replacing(Path(path)) as file:
            self.model_.save(file)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_clone__(self) -> ReducedRankClassifier:
        refuse_misread_ranks(self._training_labels)
        twin: ReducedRankClassifier = super().__sklearn_clone__()
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = False
        return tags

    def _reading(self, Y: Any, single: bool) -> Reading:
        reading = reading_of(**{key: getattr(self, key) for key in KEYWORDS})
        if single and not reading.states_coding and not is_sparse(Y):
            return replace(reading, positive=arguments.second_class(Y, reading))
        return reading

    def _training_labels(self, y: Any) -> Labels:
        reading = self._reading(*(columns := arguments.as_columns(y)))
        table = as_table(columns[0], "Y", reading.na)
        return responses.as_table(Answers.of_table(table, table.all_names, reading).labels)

    def _adopt(self, model: Model, columns: list[str], named: bool, dtype: np.dtype) -> None:
        classes = arguments.typed_classes(model.coding.classes, dtype)
        self.model_, self.diagnostics_ = model, model.fit.diagnostics()
        self.classes_, self.responses_ = classes[0] if self._single else classes, model.responses
        self._columns, self.n_features_in_ = columns, len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(columns, object)

    def _shaped(self, values: Floats) -> Floats:
        return values[..., 0] if self._single and values.shape[-1] == 1 else values

    def _spelled(self, is_yes: np.ndarray) -> np.ndarray:
        """A response that was never observed takes the words of the first."""
        classes = np.atleast_2d(self.classes_)
        classes = np.r_[classes, classes[:1].repeat(is_yes.shape[-1] - len(classes), axis=0)]
        return self._shaped(np.where(is_yes, classes[:, 1], classes[:, 0]))

    def _inputs(
        self, X: Any, given: Any, *, all_readable: bool = False, warn_of_range: bool = True
    ) -> tuple[Inputs, Labels | None]:
        check_is_fitted(self)
        X, encoding, roles = arguments.checked(X), self.model_.encoding, self.model_.roles
        table = as_table(X, "X", roles.na)
        if not (has_names(X) and hasattr(self, "feature_names_in_")):
            if X.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input"
                )
            table = table.renamed(self._columns)
        inputs = roles.read(table, self.dayfirst)
        if all_readable and inputs.unreadable is not None and inputs.unreadable.any():
            raise InputError(f"{inputs.table.notes[-1]} Leave them out, or use predict_proba")
        outside = arguments.far_outside(encoding, inputs.table) if warn_of_range else []
        arguments.warn([*inputs.table.notes, *encoding.unseen(inputs.table), *outside])
        return inputs, None if given is None else self._labels(
            X, given, self.blank if is_sparse(given) else None
        )

    def _widened(
        self, inputs: Inputs, known: Labels | None, traits: Any, tree: Any
    ) -> tuple[Model, Inputs, Labels | None]:
        if not (kin := frame_kin(traits, reading_of(tree=tree), self.responses_, training=False)):
            return self.model_, inputs, known
        model = self.model_.with_responses(kin)
        added = len(model.responses) - len(self.responses_)
        return model, inputs, None if known is None else padded(known, 0, added)

    def _labels(self, X: Any, y: Any, blank: str | None) -> Labels:
        (Y, _), names = arguments.as_columns(y), self.model_.responses
        table = as_table(Y, "Y")
        require_same_rows(X, Y, np.shape(X)[0], len(table))
        if not has_names(Y) or (names[0] == "y0" and not any(map(table.find, names))):
            if len(table.all_names) != len(names):
                raise InputError(f"expected {len(names)} responses, not {len(table.all_names)}")
            table = table.renamed(names)
        labels, _ = known_labels(self.model_.coding, names, table, reading_of(blank=blank))
        return responses.as_table(labels)
