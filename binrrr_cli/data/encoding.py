"""From what the tables say of some rows to a method's Rows, as learned on the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.sparse import csr_array

from binrrr_cli.core.fit import Fit, Prediction
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import Responses
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.sphere import cartesian
from binrrr_cli.core.types import AnyFloats, AnyLabels, Floats, Ints
from binrrr_cli.data import columns
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.gaps import Averaged, Possibilities
from binrrr_cli.data.groups import KnownGroups
from binrrr_cli.data.imputation import Imputer
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.levels import RARE, Levels, level_places, levels_of, stored_levels
from binrrr_cli.data.relatives import Relatives
from binrrr_cli.stats import quantiles
from binrrr_cli.stats.novelty import Surroundings
from binrrr_cli.tables.spelling import counted, listed
from binrrr_cli.tables.table import Table

_QUANTILES = 100
_GAP_DRAWS = 32  # stratified, so the 5% tail has more than one
_TAIL, _WILD = 0.05, 3.0  # for normal values, a wild one lies 11 standard deviations out
_SAMPLE_NUMBERS = 2**22  # of a sparse X, from which its columns' distributions are taken


@dataclass(frozen=True)
class Encoding:
    """Numbers stay in their own units, a category has a 0/1 column a level, and gaps are filled."""

    names: tuple[str, ...]
    levels: tuple[Levels, ...]
    sparse: bool
    imputer: Imputer
    quantiles: Floats  # of each column of X: its lowest value, equally likely ones, its highest
    fences: Floats | None  # a value beyond these is wild, and counts as the nearest that is not
    gap_draws: int  # over which a prediction is averaged; with none, the filled value stands
    groups: tuple[KnownGroups, ...]
    surroundings: Surroundings | None = None
    relatives: Relatives | None = None
    extremes: Floats | None = None  # each column's training range, where fences cut it short

    @classmethod
    def learn(cls, inputs: Inputs, plain: bool = False) -> tuple[Encoding, Rows]:
        """The encoding of some training rows, and those rows. A `plain` one, for the paper's
        studies, only fills each gap with its normal expectation."""
        further = inputs.sparse.names if inputs.sparse else ()
        known_levels = map(levels_of if plain else stored_levels, inputs.table.columns.values())
        levels = (*known_levels, *[None] * len(further))
        sparse = not plain and columns.is_sparse(inputs)
        X, fences, extremes = columns.matrix(inputs, levels, sparse), None, None
        if sparse:
            imputer = Imputer.of_means(X)
            count = min(len(inputs), max(_SAMPLE_NUMBERS // X.shape[1], 100))
            ordered = np.sort(
                X[np.linspace(0, len(inputs) - 1, count).astype(int)].toarray(), axis=0
            )
        else:
            ordered = np.sort(X, axis=0)
            if not plain and np.isfinite(found := quantiles.fences(ordered, _TAIL, _WILD)).any():
                extremes = np.nan_to_num([np.fmin.reduce(X), np.fmax.reduce(X)])
                fences, X, ordered = found, X.clip(*found), ordered.clip(*found)
            imputer = Imputer.learn(X, plain)
        spread = quantiles.quantiles(ordered, _QUANTILES)
        spread[[0, -1]] = imputer.lowest, imputer.highest
        gaps = None if sparse or plain else np.isnan(X)
        variances = imputer.gap_variances(gaps) if gaps is not None and gaps.any() else None
        imputer.fill(X)
        known, codes = (
            zip(*map(KnownGroups.learn, inputs.groupings), strict=True)
            if inputs.groupings
            else ((), ())
        )
        names, draws = (*inputs.table.names, *further), 0 if plain else _GAP_DRAWS
        encoding = cls(
            names, levels, sparse, imputer, spread, fences, draws, known, extremes=extremes
        )
        return encoding, Rows(
            X,
            codes,
            _places(inputs),
            gap_variances=variances,
            lasting=tuple(len(each.names) for each in known),
        )

    @cached_property
    def columns(self) -> list[slice]:
        """For each covariate, its columns of X."""
        return columns.slices(self.levels)

    @property
    def column_names(self) -> list[str]:
        return [
            column
            for name, levels in zip(self.names, self.levels, strict=True)
            for column in ([name] if levels is None else [f"{name}: {each}" for each in levels])
        ]

    @property
    def spread(self) -> Floats:
        """The standard deviation of each column of X."""
        return self.imputer.spread

    @property
    def typical(self) -> Floats:
        """A row of X with each number at its median and each category at its commonest level."""
        row = self.quantiles[len(self.quantiles) // 2].copy()
        for levels in self._categories:
            commonest = self.imputer.scaling.centre[levels].argmax()
            row[levels] = np.arange(levels.stop - levels.start) == commonest
        return row

    def made_up(self, count: int) -> Floats:
        """Rows of X that are distributed about as the training rows were."""
        means = self.imputer.scaling.centre[None]
        return self._possibilities(count).draw(means, np.ones(means.shape, bool))[0]

    def rows_of(self, X: Floats) -> Rows:
        """Rows of no known group, in the form that the fit takes."""
        if not self.sparse:
            return Rows(X)
        return Rows(csr_array(X))

    def apply(self, inputs: Inputs) -> Rows:
        """New rows, as `Roles.read` gives them, with each gap and unseen level filled."""
        return self._encoded(inputs)[0]

    def predict(self, fit: Fit, inputs: Inputs, given: AnyLabels | None = None) -> Prediction:
        """What a fit to this encoding's rows says of new ones."""
        rows, incomplete, gaps = self._encoded(inputs)
        if not (len(incomplete) and self.gap_draws):
            return fit.predict(rows, given)
        return Averaged(fit, rows, given, incomplete, gaps, self._possibilities(self.gap_draws))

    def novelty(self, inputs: Inputs) -> Floats | None:
        """Above 1, a row is unlike all training rows. None if the model cannot tell."""
        if self.surroundings is None:
            return None
        X = columns.matrix(inputs, self.levels, self.sparse).copy()
        self.imputer.fill(X)
        return self.surroundings.novelty(X)

    def outside(self, table: Table) -> Ints:
        """For each covariate of a typed table, how many rows lie outside its training range."""
        counts, (lowest, highest) = np.zeros(len(table.names), int), self._ranges
        for at, (name, levels) in enumerate(zip(table.names, self.levels, strict=False)):
            if levels is None:
                values, column = table.numbers(name), self.columns[at].start
                counts[at] = np.count_nonzero(
                    (values < lowest[column]) | (values > highest[column])
                )
        return counts

    def describe_outside(self, counts: Ints, most: int = 5) -> list[str]:
        """A note on the counts of `outside`, which may be summed over many tables."""
        worst = [at for at in np.argsort(-counts, kind="stable").tolist() if counts[at]]
        ranges = [self._ranges[:, self.columns[at].start] for at in worst[:most]]
        named = [
            f"'{self.names[at]}' in {counted(int(counts[at]), 'row')} "
            f"(training: {low:g} to {high:g})"
            for at, (low, high) in zip(worst, ranges, strict=False)
        ]
        more = f", and {counted(len(worst) - most, 'other column')}" if len(worst) > most else ""
        return [f"Outside the training range: {', '.join(named)}{more}."] if worst else []

    def unseen(self, table: Table) -> list[str]:
        """A note on each category of a typed table with levels that the training rows lacked."""
        notes = []
        for name, levels in zip(table.names, self.levels, strict=False):
            if levels is not None:
                words = table.text(name)
                places = zip(words.levels, level_places(words, levels), strict=True)
                rest, how = (
                    (levels.index(RARE), "taken as rare")
                    if RARE in levels
                    else (-1, "treated as missing")
                )
                if new := [word for word, place in places if word and place == rest]:
                    notes.append(
                        f"{table.source}, column '{name}': {how}, since the training rows had no "
                        f"such level, or under three of it: {listed(new)}."
                    )
        return notes

    @property
    def _ranges(self) -> Floats:
        return self.quantiles[[0, -1]] if self.extremes is None else self.extremes

    @property
    def _categories(self) -> list[slice]:
        return [at for at, levels in zip(self.columns, self.levels, strict=True) if levels]

    def _possibilities(self, count: int) -> Possibilities:
        return Possibilities(self.imputer, self.quantiles[1:-1], self._categories, count)

    def _encoded(self, inputs: Inputs) -> tuple[Rows, Ints, AnyFloats]:
        """The filled rows, those of them that had gaps, and where."""
        X = columns.matrix(inputs, self.levels, self.sparse)
        if self.fences is not None:
            X = X.clip(*self.fences)
        if isinstance(X, np.ndarray):
            gaps: AnyFloats = np.isnan(X)
            incomplete = np.flatnonzero(gaps.any(axis=1))
        else:
            gaps = type(X)((np.isnan(X.data), X.indices, X.indptr), X.shape)
            incomplete = np.flatnonzero(gaps.sum(axis=1))
        if len(incomplete):
            self.imputer.fill(X)
        rows = Rows(X, tuple(each.codes(inputs) for each in self.groups), _places(inputs))
        return rows, incomplete, gaps[incomplete]


def encode(data: Dataset, plain: bool = False) -> tuple[Encoding, Problem]:
    """Training data as every method gets them."""
    encoding, rows = Encoding.learn(data.inputs, plain)
    relatives = Relatives.learn(data.kin, data.responses) if data.kin else None
    responses = Responses(data.Y, data.grades, relatives.kernels() if relatives else {})
    return replace(encoding, relatives=relatives), Problem(rows, responses)


def _places(inputs: Inputs) -> Floats | None:
    if inputs.coordinates is None or not inputs.degrees:
        return inputs.coordinates
    return cartesian(inputs.coordinates)
