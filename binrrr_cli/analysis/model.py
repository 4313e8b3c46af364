"""A fitted method together with all that it needs to read new rows and to name its results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import Fit, Prediction
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.types import Floats, Labels
from binrrr_cli.data.dataset import Dataset
from binrrr_cli.data.encoding import Encoding, encode
from binrrr_cli.data.inputs import Inputs
from binrrr_cli.data.kin import Kin
from binrrr_cli.data.roles import Roles
from binrrr_cli.methods import registry
from binrrr_cli.methods.auto.fit import AutoFit
from binrrr_cli.methods.registry import Can
from binrrr_cli.stats.novelty import Surroundings
from binrrr_cli.stats.quantiles import count_limits
from binrrr_cli.store import modelfile
from binrrr_cli.tables.coding import Coding

_MEMORY_PER_RESPONSE_CELL = 48
_RICHNESS_DRAWS = 600
_LABELS = {"r_hat": "R-hat", "ess": "effective draws"}


@dataclass(frozen=True)
class Model:
    fit: Fit
    encoding: Encoding
    responses: tuple[str, ...]
    coding: Coding
    method: str
    settings: dict[str, Any]  # those that the user set
    seed: int
    training_rows: int
    roles: Roles

    @classmethod
    def train(
        cls,
        data: Dataset,
        method: str = "auto",
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> Model:
        chosen = registry.find(method)
        if Can.PREDICT_NEW_ROWS not in chosen.can:
            raise InputError(f"{chosen.name} predicts no new rows; use it with `binrrr complete`")
        configured = chosen.configure(settings)
        labelled = np.flatnonzero((data.Y != 0).sum(axis=1))
        training = data.take(labelled) if 0 < len(labelled) < data.Y.shape[0] else data
        n, q = training.Y.shape
        require_memory(
            _MEMORY_PER_RESPONSE_CELL * training.Y.size, f"a fit of {n:,} rows × {q:,} responses"
        )
        encoding, problem = encode(training)
        fit = chosen.run(problem, configured, np.random.default_rng(seed))
        surroundings = None
        if isinstance(fit, AutoFit):
            fit, surroundings = fit.for_new_rows(), fit.surroundings
        return cls(
            fit=fit,
            encoding=replace(encoding, surroundings=surroundings or Surroundings.learn(problem.X)),
            responses=data.responses,
            coding=data.coding,
            method=chosen.name,
            settings={key: getattr(configured, key) for key in settings or ()},
            seed=seed,
            training_rows=n,
            roles=data.roles,
        )

    @classmethod
    def load(cls, path: Path) -> Model:
        return modelfile.load(path, cls, cls._check)

    def save(self, file: BinaryIO) -> None:
        modelfile.save(self, file)

    def _check(self) -> None:
        found = self.fit.predict(self.encoding.rows_of(self.encoding.typical[None])).probabilities()
        if found.shape != (1, len(self.responses)) or not np.isfinite(found).all():
            raise ValueError("its parts do not agree")

    def with_responses(self, kin: Kin) -> Model:
        """For the responses in `kin` too that were never observed, after the model's own."""
        relatives, fit = self.encoding.relatives, self.fit
        if relatives is None or not isinstance(fit, AutoFit) or fit.kinship is None:
            raise InputError(
                "this model knows no traits or tree of its responses; fit auto or linear with "
                "--traits or --tree"
            )
        others = kin.others(self.responses)
        kernels = relatives.including(kin, self.responses, others).kernels()
        classes = self.coding.classes + self.coding.classes[:1] * len(others)
        return replace(
            self,
            fit=fit.with_responses(kernels),
            responses=(*self.responses, *others),
            coding=replace(self.coding, classes=classes),
        )

    def sample(
        self, inputs: Inputs, given: Labels | None, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(rows, count, responses): joint draws of yes or no. A given cell keeps its own."""
        probabilities = self.predict(inputs, given).draws(count, rng)
        drawn = rng.random(probabilities.shape) < probabilities
        return drawn if given is None else np.where(given[:, None] == 0, drawn, given[:, None] > 0)

    def richness(self, inputs: Inputs, given: Labels | None = None) -> Floats:
        """The expected number of yeses in each row."""
        yes = self.predict(inputs, given).probabilities()
        return (yes if given is None else np.where(given == 0, yes, given > 0)).sum(axis=1)

    def richness_interval(self, inputs: Inputs, given: Labels | None, level: float) -> Floats:
        """(2, rows): limits for the number of yeses that a survey of each row would find."""
        rng, limits = np.random.default_rng(self.seed), np.empty((2, len(inputs)))
        for rows in blocks(len(inputs), _RICHNESS_DRAWS * len(self.responses), 2**23):
            known = None if given is None else given[rows]
            counts = self.sample(inputs.take(rows), known, _RICHNESS_DRAWS, rng).sum(axis=2)
            limits[:, rows] = count_limits(counts, level)
        return limits

    def novelty(self, inputs: Inputs) -> Floats:
        """For each new row; above 1, it is unlike all training rows."""
        if not self.encoding.names:
            raise InputError("this model has no covariates to tell novelty by; leave out --novelty")
        if (found := self.encoding.novelty(inputs)) is None:
            raise InputError(
                "this model cannot tell novelty: it is of an earlier release, or has too few "
                "distinct training rows. Fit it again, or leave out --novelty"
            )
        return found

    def predict(self, inputs: Inputs, given: Labels | None = None) -> Prediction:
        """For new rows, as `roles.read` gives them."""
        return self.encoding.predict(self.fit, inputs, given)

    def is_yes(self, inputs: Inputs, given: Labels | None = None) -> np.ndarray:
        """The predicted classes. A cell that is given keeps its own."""
        predicted = self.predict(inputs, given).scores() > 0
        return predicted if given is None else np.where(given == 0, predicted, given > 0)

    def describe(self) -> list[str]:
        """How the fit went, in a line for each fact."""
        facts = dict(self.fit.diagnostics())
        warning = facts.pop("warning", None)
        lines = [f"Fitted {self.method}" + (":" if facts else ".")]
        named = {_LABELS.get(key, key.replace("_", " ")): value for key, value in facts.items()}
        for name, value in named.items():
            shown = f"{value:.4g}" if isinstance(value, float) else value
            shown = ("no", "yes")[value] if isinstance(value, bool) else shown
            lines.append(f"  {name:{max(map(len, named))}}  {shown}")
        if warning:
            lines.append(f"Warning: {warning}")
        return lines
