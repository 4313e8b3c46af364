"""A user's Python file that registers methods or data generators.

Its text, and that of the user's modules that it imports, is what travels to the workers.
"""

import hashlib
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.methods import local_modules
from binrrr_cli.methods.local_modules import LocalModule

_MODULE = "binrrr_plugin_"
# The revision of the plugin that is being loaded, for whatever it registers.
loading: ContextVar[str] = ContextVar("loading", default="unrecorded")


def code_revision(digest: str) -> str:
    return f"code-{digest[:12]}"


@dataclass(frozen=True)
class Plugin:
    path: Path
    source: bytes
    modules: Mapping[str, LocalModule]

    @classmethod
    def read(cls, path: Path) -> Plugin:
        """Read the file and load it. A worker calls `load` on the result."""
        _search_beside(path)
        source = path.read_bytes()
        plugin = cls(path, source, local_modules.imported_by(source))
        before = {name for name in sys.modules if not local_modules.is_served(name)}
        plugin.load()
        # Running it can show more: it may extend sys.path, or compute a module's name.
        modules = local_modules.imported_by(source, {*sys.modules} - before)
        if modules != plugin.modules:
            plugin = cls(path, source, modules)
            plugin.load()
        return plugin

    @property
    def revision(self) -> str:
        """Changes with any of its code, and not with where that lies."""
        digest = hashlib.sha256(self.source)
        for name, module in self.modules.items():
            digest.update(name.encode() + hashlib.sha256(module.content).digest())
        return code_revision(digest.hexdigest())

    def load(self) -> None:
        _search_beside(self.path)
        local_modules.serve(self.modules)
        module = ModuleType(_MODULE + self.revision.replace("-", "_"))
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # where dataclasses look up their annotations
        token = loading.set(self.revision)
        try:
            with blamed(str(self.path)):
                exec(compile(self.source, self.path, "exec", dont_inherit=True), module.__dict__)
        finally:
            loading.reset(token)


def _search_beside(path: Path) -> None:
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)


@contextmanager
def blamed(culprit: str) -> Iterator[None]:
    """An exception in a user's code becomes a message with its last line in that code."""
    try:
        yield
    except FitError, MemoryError:
        raise
    except Exception as error:
        places = [
            f"{frame.f_code.co_filename}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (name := frame.f_globals.get("__name__", "")).startswith(_MODULE)
            or local_modules.is_served(name)
        ]
        raise InputError(f"{[culprit, *places][-1]}: {type(error).__name__}: {error}") from None
