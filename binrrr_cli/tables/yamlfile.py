"""YAML files and `--set KEY=VALUE`, read into dicts, lists, None and text.

Every scalar but null stays text, so the label `1.10` or `no` is never mangled. The typed class
that checks the values (`core.validation.validated`) makes numbers of them where it wants numbers.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from binrrr_cli.core.errors import InputError
from binrrr_cli.tables.source import read_text

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 20
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _TAG + kind
    for kind in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value")
}


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES or len(text := read_text(path)) > MAX_BYTES:
        raise InputError(f"{path}: a config may have at most {MAX_BYTES:,} bytes")
    values = parse_yaml(text, str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of the form `key: value`")
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs. A value is YAML, in which `a,b` is short for `[a, b]`."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as weight=10")
        if key in values:
            raise InputError(f"--set {key} is given twice")
        items = parse_yaml(f"[{text}]", f"--set {key}")
        values[key] = items[0] if isinstance(items, list) and len(items) == 1 else items
    return values


def parse_yaml(text: str, source: str) -> Any:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        return root and _plain(root, iter(range(MAX_VALUES)), 0)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f", line {mark.line + 1}" if mark and "\n" in text else ""
        cause = ", ".join(filter(None, (error.context, error.problem)))
        raise InputError(f"{source}{place}: {cause}") from None
    except yaml.YAMLError, ValueError, OverflowError:
        raise InputError(
            f"{source}: it holds a character or an escape that YAML does not allow"
        ) from None
    except RecursionError:
        raise InputError(f"{source}: values nest more than {MAX_DEPTH} deep") from None


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _plain(node: yaml.Node, budget: Iterator[int], depth: int) -> Any:
    if next(budget, None) is None:
        raise _fault(node, f"this expands to more than the limit of {MAX_VALUES:,} values")
    if depth > MAX_DEPTH:
        raise _fault(node, f"values nest more than {MAX_DEPTH} deep")
    if node.tag not in _PLAIN_TAGS:
        raise _fault(node, f"the tag {node.tag} is not allowed: a config holds plain values only")
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, budget, depth + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, budget, depth + 1) for item in node.value]
    return None if node.tag == _TAG + "null" else node.value


def _mapping(node: yaml.MappingNode, budget: Iterator[int], depth: int) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(key, "a key must be a name")
        if key.value in values:
            raise _fault(key, f"the key '{key.value}' is given twice; keep one")
        values[key.value] = _plain(value, budget, depth)
    inherited = values.pop("<<", {})
    if not isinstance(inherited, dict):
        raise _fault(node, "`<<` must name one mapping, as in `<<: *base`")
    return inherited | values
