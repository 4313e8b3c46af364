"""The rules of the code's layout: who may import whom, and what start-up may load."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from binrrr_cli.cli import COMMANDS, main

ROOT = Path(__file__).parents[2]
SOURCES = sorted((ROOT / "binrrr_cli").rglob("*.py"))
# A package may import only from those before it.
ORDER = [
    *("core", "bundled", "stats", "methods", "tables", "data", "parallel", "render", "store"),
    *("analysis", "studies", "reports", "estimators", "cli", "__main__.py", "__init__.py"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def package(path):
    return path.relative_to(ROOT).parts[1]


def test_imports_go_one_way():
    upward = [
        (path.name, ".".join(name))
        for path in SOURCES
        for name in imports(path)
        if name[0] == "binrrr_cli" and name[1] != "__version__"
        if ORDER.index(name[1]) > ORDER.index(package(path))
    ]
    assert upward == []


def test_libraries_stay_in_their_layers():
    def users(*libraries):
        return {path for path in SOURCES if any(name[0] in libraries for name in imports(path))}

    assert {package(path) for path in users("click")} == {"cli"}
    assert {"core", "stats", "methods"}.isdisjoint(map(package, users("pandas", "matplotlib")))
    assert {path.name for path in users("joblib")} == {"runner.py", "cluster.py"}


def test_the_declared_libraries_are_those_that_are_imported():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {*map(plain, project["dependencies"]), "distributed", "rdkit"}  # the extras
    used = {name[0] for path in SOURCES for name in imports(path)}
    owners = packages_distributions()
    libraries = used - sys.stdlib_module_names - {"binrrr_cli"}
    assert {plain(owners.get(name, [name])[0]) for name in libraries} == declared


def test_the_wheel_holds_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in SOURCES}
    assert set(listed["packages"]) == folders | {"binrrr_cli.configs"}


def libraries_loaded_by(*commands):
    script = (
        "import sys; before = set(sys.modules)\n"
        "from binrrr_cli.cli import main\n"
        f"for command in {commands}: main(command, standalone_mode=False)\n"
        "loaded = {name.split('.')[0] for name in set(sys.modules) - before if name[0] != '_'}\n"
        "print(*loaded - sys.stdlib_module_names)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


def test_help_loads_no_library_but_click():
    helps = ["--help"], *([name, "--help"] for name in COMMANDS)
    assert libraries_loaded_by(*helps) == {"binrrr_cli", "click"}


def test_a_small_table_is_predicted_without_the_slow_libraries(tmp_path):
    spider, model = ROOT / "binrrr_cli" / "bundled" / "spider", str(tmp_path / "fit.model")
    X, Y = str(spider / "sites.csv"), str(spider / "species.csv")
    slow = {"matplotlib", "numba", "scipy", "sklearn"}
    assert libraries_loaded_by(["fit", X, Y, "--out", model]) & slow == {"scipy"}
    assert not libraries_loaded_by(["predict", model, X]) & slow


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example(name):
    command = main.get_command(None, name)
    for each in command, *getattr(command, "commands", {}).values():
        assert f"  binrrr {name} " in each.help
