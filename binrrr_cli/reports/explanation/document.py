"""A model's explanation as a document."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from binrrr_cli.analysis.explain.curves import Curve
from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.analysis.explain.explanation import Explanation
from binrrr_cli.render.page import Block, Heading, Notice
from binrrr_cli.render.tables import Table, Value
from binrrr_cli.reports.explanation.findings import findings, interval, spelled, spelled_range
from binrrr_cli.tables.spelling import counted, listed
lazy from binrrr_cli.render.figures import Picture

_TABLE_ROWS = 20
_ALL_EFFECTS = 100  # up to so many are all listed, where there are no figures


class Document:
    def __init__(self, explanation: Explanation, pictures: Mapping[str, Picture]) -> None:
        self.of, self.model, self._unplaced = explanation, explanation.model, dict(pictures)
        self.drawn = bool(pictures)
        self.facts = dict(self.model.fit.diagnostics())

    def blocks(self) -> Iterator[Block]:
        yield from self._overview()
        yield from self._shares()
        if self.of.standardised.value.size:
            yield from self._covariates()
        if self.of.standardised.value.any():
            yield from self._effects()
            yield from self._rank()
        yield from self._traits()
        yield from self._scales()
        yield from self._association()
        yield from self._ordination()
        if self.facts:
            rows: list[list[Value]] = [
                [name.replace("_", " "), ("no", "yes")[fact] if isinstance(fact, bool) else fact]
                for name, fact in self.facts.items()
            ]
            yield Heading("Diagnostics of the fit")
            yield Table(["diagnostic", "value"], rows, float_format=".4g")
        if self._unplaced:
            yield Heading("The figures, continued")
            yield from self._unplaced.values()

    def _figures(self, *names: str) -> list[Picture]:
        return [self._unplaced.pop(name) for name in names if name in self._unplaced]

    def _notes(self, *notes: str) -> list[str]:
        lines = [line for note in notes for line in textwrap.wrap(note, 96)]
        return list(notes) if self.drawn else lines

    def _with_interval(self, header: str, estimates: Estimates) -> list[str]:
        return [header, *[f"{self.of.percent} interval"] * estimates.has_limits]

    def _overview(self) -> Iterator[Block]:
        model, switched = self.model, self.of.all_effects.switched
        yield findings(self.of)
        yield (
            f"Method {model.method}, fitted to {counted(model.training_rows, 'row')}, "
            f"{counted(len(model.encoding.names), 'covariate')} and "
            f"{counted(len(model.responses), 'response')}."
            + ("" if switched is None else f" Estimated share of switched labels: {switched:.1%}.")
            + f" Ranges are {self.of.percent} credible intervals." * self.of.effects.has_limits
        )
        if unobserved := np.setdiff1d(range(len(model.responses)), self.of.probe.observed).tolist():
            names = listed([model.responses[each] for each in unobserved])
            yield f"Never observed, and so not described here: {names}."
        if warning := self.facts.pop("warning", None):
            yield Notice(str(warning))

    def _shares(self) -> Iterator[Block]:
        if (shares := self.of.shares) is None:
            return
        rows: list[list[Value]] = []
        for at in (
            *leading(shares.mean.value[: shares.sets]),
            *range(shares.sets, len(shares.sources)),
        ):
            own = shares.by_response.value[at]
            largest = f"{self.of.response_names[own.argmax()]} ({own.max():.0%})"
            rows.append([shares.sources[at], largest, *_cells(shares.mean[at], ".1%", shares.mean)])
        yield Heading("Shares of the variance")
        yield from self._figures("variance-shares")
        yield Table(
            ["source", "largest in", *self._with_interval("mean share", shares.mean)],
            rows,
            notes=self._notes(
                "Shares of the variance of a response's score (its log-odds) over the rows. They "
                "sum to one for each response; the CSV format has each response's."
            ),
            text_columns=2,
        )

    def _covariates(self) -> Iterator[Block]:
        curves, count = self.of.curves, len(self.of.covariates)
        shown = curves[: max(_TABLE_ROWS, len(self.of.choice.covariates))]
        notes = [
            "Swing: how far a probability moves, in percentage points, between the covariate's 5th "
            f"and 95th percentiles or across its levels, {self.of.curve_setting}. "
            "Curved: the share of that movement, in log-odds, that no straight line accounts for."
        ]
        if count > len(shown):
            traced = f"the leading {len(curves)}" if count > len(curves) else "all"
            notes.append(f"The first {len(shown)} of {count:,}; the CSV format has {traced}.")
        yield Heading("Which covariates matter")
        yield Table(
            ["covariate", "moves most", "its swing", "mean swing", "curved"],
            [self._covariate_row(curve) for curve in shown],
            notes=self._notes(*notes),
            float_format=".1f",
            text_columns=2,
        )
        yield from self._figures("curves")

    def _covariate_row(self, curve: Curve) -> list[Value]:
        swings, curved = 100 * curve.swings, curve.curved_share
        share = None if curved is None or swings.max() < 1 else f"{curved:.0%}"
        most = self.of.response_names[swings.argmax()] if swings.any() else None
        return [curve.name, most, swings.max(), swings.mean(), share]

    def _effects(self) -> Iterator[Block]:
        effects, sizes = self.of.effects, self.of.standardised
        total, notes = sizes.value.size, []
        most = total if total <= _ALL_EFFECTS and not self.drawn else _TABLE_ROWS
        has_levels = any(self.model.encoding.levels)
        if self.of.probe.blend:
            notes.append(
                "Effects are those of the whole model. Each is a mean over rows like the training "
                "rows, in the log-odds of probabilities that are averaged over the row factors."
                + " A level is set against the mean of all levels."
                * has_levels
            )
        elif has_levels:
            notes.append("Of a category, only the differences between levels have a meaning.")
        notes += _counted_intervals(sizes, most)
        rows: list[list[Value]] = [
            [
                self.of.column_names[i],
                self.of.response_names[j],
                *_cells(effects[i, j], ".3g", effects),
                f"{sizes.value[i, j]:.2f}",
            ]
            for i, j in zip(*sizes.strongest(most), strict=True)
        ]
        headers = ["covariate", "response", *self._with_interval("effect", effects), "per sd"]
        caption = "Change in the score (the log-odds) per unit of the covariate"
        yield Heading("Effects")
        yield from self._figures("effects", "effect-intervals")
        yield Table(headers, rows, caption, self._notes(*notes), text_columns=2)

    def _rank(self) -> Iterator[Block]:
        axes, names = self.of.axes, self.model.encoding.column_names
        yield Heading("Rank")
        yield (
            f"The effects per standard deviation have an effective rank of "
            f"{axes.effective_rank:.1f}, out of at most {len(axes.values)}."
        )
        yield from self._figures("biplot")
        cumulative = np.cumsum(axes.shares)
        rows: list[list[Value]] = [
            [
                axis + 1,
                names[np.abs(axes.rows[:, axis]).argmax()],
                axes.values[axis],
                f"{axes.shares[axis]:.1%}",
                f"{cumulative[axis]:.1%}",
            ]
            for axis in range(np.count_nonzero(axes.shares[:8] >= 0.0005))
        ]
        headers = ["axis", "led by", "singular value", "share", "cumulative"]
        yield Table(headers, rows, float_format=".3g", text_columns=2)

    def _traits(self) -> Iterator[Block]:
        if (found := self.of.trait_effects) is None:
            return
        names, effects, most = self.model.encoding.column_names, found.effects, _TABLE_ROWS // 2
        rows: list[list[Value]] = [
            [names[found.columns[i]], found.traits[j], *_cells(effects[i, j], ".2f", effects)]
            for i, j in zip(*effects.strongest(most), strict=True)
        ]
        notes = _counted_intervals(effects, most)
        if found.left_out:
            notes.append(f"Too many levels to list: {listed(found.left_out)}.")
        headers = ["covariate", "trait", *self._with_interval("change", effects)]
        caption = "Change in a covariate's effect per sd, for one sd of a trait or for its level"
        yield Heading("Traits")
        yield from self._figures("trait-effects")
        yield Table(headers, rows, caption, self._notes(*notes), text_columns=2)

    def _scales(self) -> Iterator[Block]:
        if signal := self.of.phylogenetic_signal:
            yield Heading("Phylogenetic signal")
            yield (
                f"{spelled(signal, '.2f')}. At 0, related responses are no more alike in their "
                "effects than their traits make them; at 1, all the rest follows the tree."
            )
        if self.of.spatial_range:
            yield Heading("Spatial range")
            yield (
                f"{spelled_range(self.of)}. Over this distance, the local half of the spatial "
                "effect loses 63% of its correlation; the other half spans the whole area."
            )

    def _association(self) -> Iterator[Block]:
        if self.of.probe.auto is None or len(self.of.responses) < 2:
            return
        yield Heading("Remaining association between responses")
        if self.of.association is None:
            yield "None was found: the model has no row factors."
            return
        first, second, pairs = self.of.association.pairs()
        names, most = self.model.responses, _TABLE_ROWS // 2
        rows: list[list[Value]] = [
            [names[first[at]], names[second[at]], *_cells(pairs[at], ".2f", pairs)]
            for at in pairs.strongest(most)[0]
        ]
        headers = ["response", "with", *self._with_interval("correlation", pairs)]
        caption = "Correlations between latent scores, given the rest of the model"
        yield from self._figures("association")
        yield Table(headers, rows, caption, _counted_intervals(pairs, most), text_columns=2)

    def _ordination(self) -> Iterator[Block]:
        if found := self.of.ordination:
            yield Heading("Ordination of the rows")
            yield (
                f"The first two axes hold {found.shares[0]:.0%} and {found.shares[1]:.0%} of the "
                "variance of the rows' fitted scores. The CSV format has each row's place on them."
            )
            yield from self._figures("ordination", "ordination-responses")


def _cells(estimate: Estimates, form: str, among: Estimates) -> Sequence[Value]:
    return [f"{estimate.value:{form}}", *[interval(estimate, form)] * among.has_limits]


def _counted_intervals(estimates: Estimates, shown: int) -> list[str]:
    notes = []
    if count := np.count_nonzero(~np.isnan(estimates.lower)):
        notes.append(
            f"{estimates.off_zero.sum():,} of {count:,} intervals leave out zero; they are not "
            "adjusted for their number."
        )
    if shown < estimates.value.size:
        notes.append(f"The strongest {shown}; the CSV format has the rest.")
    return notes
