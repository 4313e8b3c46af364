"""The user's own modules that a plugin imports: found, and then imported from the text found.

So the code that is recorded is the code that runs, on a worker that lacks the files or has
imported an older version too.
"""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import CodeType
from typing import Any

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class LocalModule:
    file: str | None  # None for a folder without __init__.py
    content: bytes
    folders: tuple[str, ...] | None  # of a package

    @property
    def is_source(self) -> bool:
        return self.file is not None and self.file.endswith(".py")


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(_served[fullname].content, self.path, "exec", dont_inherit=True)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if (module := _served.get(name)) is None or (module.file and not module.is_source):
            return None
        file, folders = module.file or name, module.folders and list(module.folders)
        loader: Any = _Loader(name, file)  # the stubs still ask a loader for `load_module`
        return spec_from_file_location(
            name, file, loader=loader, submodule_search_locations=folders or None
        )


_served: dict[str, LocalModule] = {}


def serve(modules: Mapping[str, LocalModule]) -> None:
    """From now on, importing one of these runs the content given, and runs it anew."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _served.update(modules)
    for name in _served:
        sys.modules.pop(name, None)


def is_served(name: str) -> bool:
    return name in _served


def imported_by(source: bytes, also: Iterable[str] = ()) -> dict[str, LocalModule]:
    """The modules, outside Python, binrrr and the installed libraries, that `source` can import,
    directly or not and inside functions too. `also` names others that it was seen to import."""
    invalidate_caches()
    found: dict[str, LocalModule] = {}
    waiting = [*_imports(source, ""), *also]
    while waiting:
        parts = waiting.pop().split(".")
        for depth in range(len(parts)):
            parent, name = ".".join(parts[:depth]), ".".join(parts[: depth + 1])
            if name in found:
                continue
            if (module := _locate(name, found.get(parent))) is None:
                break
            found[name] = module
            if module.is_source:
                waiting += _imports(module.content, name if module.folders else parent)
    return dict(sorted(found.items()))


def _imports(source: bytes, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # importing it will say where
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):
                    base = resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name


def _locate(name: str, parent: LocalModule | None) -> LocalModule | None:
    """Without running any of the user's code."""
    if parent:
        spec = PathFinder.find_spec(name.rpartition(".")[2], list(parent.folders or ()))
    elif not name.isidentifier() or name in (*sys.stdlib_module_names, "binrrr_cli", "__main__"):
        return None
    else:
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not _Finder)
        spec = next(filter(None, specs), None)
    if spec is None:
        return None
    file = spec.origin if spec.has_location else None
    folders = tuple(spec.submodule_search_locations or ())
    places = [Path(place) for place in ([file] if file else folders)]
    if not any(place.exists() and _LIBRARY_FOLDERS.isdisjoint(place.parts) for place in places):
        return None
    return LocalModule(file, Path(file).read_bytes() if file else b"", folders or None)
