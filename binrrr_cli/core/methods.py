"""The one registry of methods, shared by the studies, the commands and the estimators.

A built-in method is a module with a frozen dataclass `Settings` and a function
`fit(problem, settings, rng) -> Fit`. It is imported when first asked for. If it has compiled
kernels, its `prepare()` fills their cache, so that a parent compiles once for all its workers.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from binrrr_cli.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from binrrr_cli.core.types import Fit, Problem

    FitFunction = Callable[[Problem, Any, np.random.Generator], Fit]

# name: (module of binrrr_cli.core, the settings that the name fixes)
_BUILT_IN: dict[str, tuple[str, dict[str, Any]]] = {
    "auto": ("auto.method", {"curved": True}),
    "linear": ("auto.method", {"curved": False}),
    "LMC-logit": ("paper.sampling", {"sampler": "LMC", "loss": "logistic"}),
    "LMC-H": ("paper.sampling", {"sampler": "LMC", "loss": "hinge"}),
    "MALA-logit": ("paper.sampling", {"sampler": "MALA", "loss": "logistic"}),
    "MALA-H": ("paper.sampling", {"sampler": "MALA", "loss": "hinge"}),
    "HMC-logit": ("paper.sampling", {"sampler": "HMC", "loss": "logistic"}),
    "HMC-H": ("paper.sampling", {"sampler": "HMC", "loss": "hinge"}),
    "mRRR": ("paper.mrrr", {}),
    "nuclear": ("nuclear", {}),
    "prevalence": ("prevalence", {}),
    "ridge": ("ridge", {}),
    "extratrees": ("extratrees", {}),
}
_registered: dict[str, Method] = {}


def _nothing_to_compile() -> None:
    pass


@dataclasses.dataclass(frozen=True)
class Method:
    name: str
    fit: FitFunction
    settings_type: type
    fixed: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    prepare: Callable[[], None] = _nothing_to_compile

    @property
    def setting_names(self) -> list[str]:
        fields = dataclasses.fields(self.settings_type)
        return [field.name for field in fields if field.name not in self.fixed]

    def configure(self, values: Mapping[str, Any] | None = None) -> Any:
        """The method's settings, with the user's `values` checked and in place."""
        if not values:
            return self.settings_type(**self.fixed)
        for key in values:
            if key not in self.setting_names:
                allowed = ", ".join(self.setting_names) or "none"
                raise InputError(f"{self.name} has no setting '{key}'; its settings: {allowed}")
        from binrrr_cli.core.validation import validated

        return validated(self.settings_type, {**values, **self.fixed}, self.name)


def names() -> list[str]:
    return [*_BUILT_IN, *_registered]


def find(name: str) -> Method:
    """The method of that name, in any letter case."""
    known = next((known for known in names() if known.lower() == str(name).lower()), None)
    if known is None:
        raise InputError(f"unknown method '{name}'; choose from {', '.join(names())}")
    if known in _registered:
        return _registered[known]
    module_name, fixed = _BUILT_IN[known]
    module = import_module(f"binrrr_cli.core.{module_name}")
    prepare = getattr(module, "prepare", _nothing_to_compile)
    return Method(known, module.fit, module.Settings, fixed, prepare)


def register(name: str, fit: FitFunction, settings: type | None = None) -> None:
    """Add a method. `settings` is a dataclass whose fields all have defaults."""
    if name.lower() in map(str.lower, _BUILT_IN):
        raise InputError(f"'{name}' is a built-in method; register yours under another name")
    settings = settings or dataclasses.make_dataclass("Settings", [], frozen=True)
    _registered[name] = Method(name, fit, settings)
