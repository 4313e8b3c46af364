"""A user's Python file that registers methods. Its text travels with the tasks to the workers."""

import hashlib
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from binrrr_cli.core import methods
from binrrr_cli.core.errors import InputError

REGISTERED: dict[str, str] = {}  # each plugin method's name, and the digest of its file


@dataclass(frozen=True)
class Plugin:
    path: Path
    source: bytes

    def load(self) -> None:
        digest = hashlib.sha256(self.source).hexdigest()
        module = ModuleType(f"binrrr_plugin_{digest[:12]}")
        if module.__name__ in sys.modules:
            return
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # where dataclasses look up their annotations
        sys.path.append(str(self.path.resolve().parent))
        before = {name: methods.find(name) for name in REGISTERED}
        known = set(methods.names())
        try:
            exec(compile(self.source, self.path, "exec"), module.__dict__)
        except Exception as error:
            del sys.modules[module.__name__]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [
                f", line {frame.lineno}" for frame in frames if frame.filename == str(self.path)
            ]
            place = f"{self.path}{lines[-1] if lines else ''}"
            raise InputError(f"{place}: {type(error).__name__}: {error}") from None
        replaced = {name for name, method in before.items() if methods.find(name) is not method}
        REGISTERED.update(dict.fromkeys(set(methods.names()) - known | replaced, digest))
