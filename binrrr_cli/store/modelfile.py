"""A model as one file: an npz archive of its arrays, with the rest as JSON. Nothing is pickled."""

import json
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from binrrr_cli import __version__
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.store import format1
from binrrr_cli.store.records import Codec
from binrrr_cli.store.schema import CLASSES, FORMAT, RECORDS

_ARRAY = "array"  # {"array": NAME} in the JSON stands for that member of the archive


def save(model: object, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = next((name for name, seen in arrays.items() if seen is array), f"a{len(arrays)}")
        arrays[name] = array
        return {_ARRAY: name}

    state = _codec(type(model)).pack(model, "model")
    header = {"format": FORMAT, "binrrr": __version__, "model": state}
    text = json.dumps(header, allow_nan=False, separators=(",", ":"), default=set_aside)
    np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def load[M](path: Path, kind: type[M], check: Callable[[M], None]) -> M:
    """`kind` takes the fields of the record `model`, and `check` raises if they are of no use."""
    try:
        model: M = _codec(kind).unpack(read_state(path), "model")
        check(model)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # damage surfaces anywhere: in zipfile, NumPy, json or the fit
        raise InputError(
            f"{path} is damaged or is not a model file ({error}); copy it again, or fit again"
        ) from None
    return model


def read_state(path: Path) -> dict[str, Any]:
    """The record `model` of the present format, whichever format the file has."""
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise InputError(
                f"{path} is not a model file, or is cut short; make one with `binrrr fit`"
            )
        with zipfile.ZipFile(file) as archive:
            size = sum(part.file_size for part in archive.infolist())
            require_memory(size, str(path), "fit again")
            if archive.testzip():
                raise ValueError("a checksum does not match")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
    header = json.loads(
        arrays["header"].tobytes(),
        object_hook=lambda node: arrays[node[_ARRAY]] if node.keys() == {_ARRAY} else node,
    )
    if header["format"] > FORMAT:
        raise InputError(
            f"{path} has model format {header['format']}, from a newer binrrr "
            f"({header.get('binrrr')}); this one reads formats up to {FORMAT}: upgrade binrrr"
        )
    state: dict[str, Any] = header["model"]
    return format1.migrated(state) if header["format"] == 1 else state


def _codec(root: type) -> Codec:
    def class_of(record: str) -> type:
        if record == "model":
            return root
        module, _, name = CLASSES[record].rpartition(".")
        found: type = getattr(import_module(f"binrrr_cli.{module}"), name)
        return found

    return Codec(RECORDS, class_of)
