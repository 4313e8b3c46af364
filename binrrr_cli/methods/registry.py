"""The one registry of methods, shared by the studies, the commands and the estimators.

A built-in method is a module with a frozen dataclass `Settings` and a function
`fit(problem, settings, rng) -> Fit`. It is imported when first asked for. If it has compiled
kernels, its `prepare()` fills their cache, so that a parent compiles once for all its workers.

A method's revision goes up with any change to its results, so that a study never mixes the rows of
two. tests/studies/test_frozen.py enforces it.
"""

import copy
import dataclasses
import enum
from collections.abc import Callable, Mapping
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple

lazy import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.methods.plugins import loading
lazy from binrrr_cli.core.fit import Fit
lazy from binrrr_cli.core.problem import Problem
lazy from binrrr_cli.core.validation import validated

type FitFunction = Callable[[Problem, Any, np.random.Generator], Fit]


class Can(enum.Flag):
    """What a method can do. Code elsewhere asks this, and never tests a method's name."""

    PREDICT_NEW_ROWS = enum.auto()
    USE_COVARIATES = enum.auto()
    STORE = enum.auto()  # in a model file
    GIVE_INTERVALS = enum.auto()
    USE_GIVEN = enum.auto()  # a row's known responses, to predict its others
    MODEL_GROUPS = enum.auto()
    TAKE_SPARSE_X = enum.auto()
    TAKE_SPARSE_Y = enum.auto()  # a list of the observed cells
    COMPLETE = enum.auto()  # serve `binrrr complete`
    FIT_QUICKLY = enum.auto()  # on a small table, in less time than a worker takes to start


class _BuiltIn(NamedTuple):
    module: str  # of this package
    can: Can
    fixed: Mapping[str, Any] = MappingProxyType({})  # the settings that the name fixes


_PREDICTS = Can.PREDICT_NEW_ROWS | Can.USE_COVARIATES
_POINT = _PREDICTS | Can.STORE
_BASELINE = _POINT | Can.TAKE_SPARSE_X | Can.TAKE_SPARSE_Y | Can.FIT_QUICKLY
_SAMPLER = _POINT | Can.GIVE_INTERVALS
_BLEND = _SAMPLER | _BASELINE | Can.USE_GIVEN | Can.MODEL_GROUPS

_BUILT_IN = {
    "auto": _BuiltIn("auto.method", _BLEND | Can.COMPLETE, {"curved": True}),
    "linear": _BuiltIn("auto.method", _BLEND, {"curved": False}),
    **{
        f"{sampler}-{suffix}": _BuiltIn(
            "paper.sampling", _SAMPLER, {"sampler": sampler, "loss": loss}
        )
        for sampler in ("LMC", "MALA", "HMC")
        for suffix, loss in (("logit", "logistic"), ("H", "hinge"))
    },
    "mRRR": _BuiltIn("paper.mrrr", _POINT),
    "nuclear": _BuiltIn("nuclear.method", Can.USE_GIVEN | Can.TAKE_SPARSE_Y | Can.COMPLETE),
    "prevalence": _BuiltIn("baselines.prevalence", _BASELINE),
    "ridge": _BuiltIn("baselines.ridge", _BASELINE),
    "extratrees": _BuiltIn("baselines.extratrees", _PREDICTS),
}
# Revisions above 1, by name; and those of a sampler when it has no protocol, and so tunes itself.
_REVISIONS = {"auto": 3, "linear": 3, "ridge": 2}
_TUNED_REVISIONS = {"LMC-H": 2, "MALA-H": 2, "HMC-H": 2}
_registered: dict[str, Method] = {}


def _nothing_to_compile() -> None:
    pass


@dataclasses.dataclass(frozen=True)
class Method:
    name: str
    fit: FitFunction
    settings_type: type
    can: Can = _PREDICTS
    fixed: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    prepare: Callable[[], None] = _nothing_to_compile
    plugin: str | None = None  # the revision of the user's code that registered it

    @property
    def setting_names(self) -> list[str]:
        fields = dataclasses.fields(self.settings_type)
        return [field.name for field in fields if field.name not in self.fixed]

    def run(self, problem: Problem, settings: Any, rng: np.random.Generator) -> Fit:
        """Fit, with X and Y made dense unless the method takes them sparse."""
        problem = problem.densified(
            X=Can.TAKE_SPARSE_X not in self.can, Y=Can.TAKE_SPARSE_Y not in self.can
        )
        if self.plugin is None:
            return self.fit(problem, settings, rng)
        # A user's method may change its input in place, which must not reach the next method.
        fit = self.fit(copy.deepcopy(problem), settings, rng)
        if not isinstance(fit, Fit):
            raise TypeError(f"its fit returned {type(fit).__name__}, not a Fit such as PointFit")
        return fit

    def configure(self, values: Mapping[str, Any] | None = None) -> Any:
        """The method's settings, with the user's `values` checked and in place."""
        if not values:
            return self.settings_type(**self.fixed)
        for key in values:
            if key not in self.setting_names:
                allowed = ", ".join(self.setting_names) or "none"
                raise InputError(f"{self.name} has no setting '{key}'; its settings: {allowed}")
        return validated(self.settings_type, {**values, **self.fixed}, self.name)


def names(able: Can | None = None) -> list[str]:
    """All the methods, or those that can do this. It imports none of them."""
    methods: dict[str, _BuiltIn | Method] = {**_BUILT_IN, **_registered}
    return [name for name, method in methods.items() if able is None or able in method.can]


def find(name: str) -> Method:
    """The method of that name, in any letter case."""
    known = next((known for known in names() if known.lower() == str(name).lower()), None)
    if known is None:
        raise InputError(f"unknown method '{name}'; choose from {', '.join(names())}")
    if known in _registered:
        return _registered[known]
    module_name, can, fixed = _BUILT_IN[known]
    module = import_module(f"binrrr_cli.methods.{module_name}")
    prepare = getattr(module, "prepare", _nothing_to_compile)
    return Method(known, module.fit, module.Settings, can, fixed, prepare)


def revision(name: str, settings: Mapping[str, Any]) -> str | None:
    """Of the code behind a method with these settings, or None if it is unknown here."""
    if name in _registered:
        return _registered[name].plugin
    tuned = _TUNED_REVISIONS if settings.get("protocol") is None else {}
    return str((_REVISIONS | tuned).get(name, 1)) if name in _BUILT_IN else None


def register(name: str, fit: FitFunction, settings: type | None = None) -> None:
    """Add a method. `settings` is a dataclass whose fields all have defaults."""
    if name.lower() in map(str.lower, _BUILT_IN):
        raise InputError(f"'{name}' is a built-in method; register yours under another name")
    settings = settings or dataclasses.make_dataclass("Settings", [], frozen=True)
    _registered[name] = Method(name, fit, settings, plugin=loading.get())
