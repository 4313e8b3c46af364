"""`manifest.json`: what a run folder's rows are rows of, and what may be added to them."""

import json
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from binrrr_cli import __version__
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.files import replacing
from binrrr_cli.methods.plugins import code_revision
from binrrr_cli.studies.contestants import Sweep
from binrrr_cli.studies.study import Cell

MANIFEST = "manifest.json"
FORMAT = 2
AS_READ = "as read"  # an input that format 1 did not record


class Plan(BaseModel):
    """What the latest command asked for. A folder may hold more, from earlier ones."""

    cells: list[str]
    methods: list[str]
    replicates: int


class Manifest(BaseModel):
    format: int
    name: str
    study: str
    protocol: str
    seed: int
    config: dict[str, Any]  # the latest, with its defaults filled in
    inputs: dict[str, str]  # digests
    methods: dict[str, dict[str, Any]]  # the method, settings and revision behind each label
    sweeps: dict[str, Sweep] = {}  # by label
    cells: dict[str, Cell]
    generators: dict[str, str] = {}  # by cell, the revision of the user's code that draws it
    plan: Plan
    shards: list[tuple[int, int]]  # each as (I, N)
    columns: list[str]
    versions: list[dict[str, str]]  # of each installation that wrote to the folder

    def revision(self, cell: str, label: str) -> str:
        """Of all the code behind a row."""
        return "+".join(filter(None, (self.methods[label]["revision"], self.generators.get(cell))))

    def conflicts(self, other: Manifest) -> Iterator[str]:
        """The reasons, apart from the seed, why the two runs' rows must not be pooled.

        Revisions are none: each row has its own. Other code may well have other settings.
        """
        yield from _changes("", self.model_dump(include={"study", "protocol"}), dict(other))
        for name in sorted((self.inputs.keys() | other.inputs.keys()) - {AS_READ}):
            if self.inputs.get(name) != other.inputs.get(name):
                yield f"the input {name} has changed"
        if self.inputs | other.inputs != other.inputs | self.inputs:
            yield "the data are no longer read as the same numbers"
        for label, ours in self.methods.items():
            theirs = other.methods.get(label, ours)
            if ours["revision"] != theirs["revision"]:
                ours = {"method": ours["method"]}
            yield from _changes(f"{label}: ", ours, theirs)
        for name, cell in self.cells.items():
            ours, theirs = cell.design, other.cells.get(name, cell).design
            if ours != theirs:
                keys = [*(theirs | ours)]
                if self.generators.get(name) != other.generators.get(name):
                    keys = [key for key in keys if key != "settings"]
                yield from _changes("", *({k: d.get(k, 0) for k in keys} for d in (ours, theirs)))

    def extended(self, new: Manifest, folder: Path) -> Manifest:
        """This folder's manifest once it also holds the run `new`."""
        reasons = [*_changes("", {"seed": self.seed}, dict(new)), *self.conflicts(new)]
        if not self.cells.keys() & new.cells.keys():
            reasons.append(f"its grid ({self.name}) shares no cell with this one")
        if reasons:
            first = list(dict.fromkeys(reasons))[:3]
            raise InputError(
                f"{folder} holds a different study: {'; '.join(first)}.\n"
                "Choose another folder with --out, or give a changed method or setting a new label."
            )
        kept = {
            "name": self.name,
            "columns": list(dict.fromkeys(self.columns + new.columns)),
            "sweeps": self.sweeps | new.sweeps,
            "generators": self.generators | new.generators,
            "methods": self.methods | new.methods,
            "cells": self.cells | new.cells,
            "shards": sorted({*self.shards, *new.shards}),
            "versions": self.versions + [v for v in new.versions if v not in self.versions],
        }
        return new.model_copy(update=kept)

    def write(self, folder: Path) -> None:
        with replacing(folder / MANIFEST) as file:
            file.write(self.model_dump_json(indent=1).encode() + b"\n")


def _changes(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    # A key on one side only is a setting that another release added, which changes nothing.
    for key, value in old.items():
        if new.get(key, value) != value:
            yield f"{prefix}{key} was {value!s:.20} and is now {new[key]!s:.20}"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise InputError(f"{path} has format {content['format']}; upgrade binrrr to read it")
        manifest = Manifest.model_validate(content)
        for method in manifest.methods.values() if manifest.format == 1 else ():
            plugin = method.pop("plugin file", None)
            method["revision"] = code_revision(plugin) if plugin else "1"
        revised = all(
            isinstance(each["revision"], str) and each["method"]
            for each in manifest.methods.values()
        )
        if revised and set(manifest.plan.cells) <= manifest.cells.keys():
            return manifest
    except InputError:
        raise
    except ValidationError, ValueError, KeyError, TypeError, RecursionError:
        pass
    raise InputError(
        f"{path} is damaged, or is not a manifest of binrrr; restore it or use another folder"
    )


def installed_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {"binrrr": __version__, "python": platform.python_version(), **libraries}
