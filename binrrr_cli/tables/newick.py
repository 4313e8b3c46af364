"""A tree in Newick's notation, as the times that its tips share."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Floats
from binrrr_cli.tables.names import match_names, require_distinct
from binrrr_cli.tables.spelling import number, tidy

# A [comment], a 'quoted name', a mark, or a bare word.
_TOKEN = re.compile(r"\[[^\]]*\]|'(?:[^']|'')*'|[(),:;]|[^(),:;\[\s][^(),:;\[]*")


@dataclass(frozen=True)
class Tree:
    """Two tips part at the shallowest of the forks between them."""

    tips: tuple[str, ...]  # from left to right
    depths: Floats  # of each tip below the root
    forks: Floats  # the depth at which each tip parts from the next

    @classmethod
    def parse(cls, text: str, source: str) -> Tree:
        """Without any lengths, each branch has length 1."""
        parents, lengths, tips, forks = _nodes(text, source)
        require_distinct(list(tips.values()), source, "tip")
        depths = np.nan_to_num(lengths, nan=float(np.isnan(lengths[1:]).all())).clip(0)
        depths[0] = 0
        for node, parent in enumerate(parents[1:], 1):
            depths[node] += depths[parent]
        return cls(tuple(tips.values()), depths[list(tips)], depths[forks])

    def correlation(self, names: Sequence[str]) -> Floats:
        """That of Brownian motion from the root. A name that is no tip is independent."""
        place_of = {tip: place for place, tip in enumerate(self.tips)}
        found = enumerate(match_names(names, self.tips))
        known = sorted((place_of[tip], index) for index, tip in found if tip is not None)
        correlation = np.eye(len(names))
        if len(known) < 2:
            return correlation
        places, indices = np.array(known).T
        forks = np.minimum.reduceat(self.forks[: places[-1]], places[:-1])
        spread = np.sqrt(np.where(self.depths[places] > 0, self.depths[places], 1))
        for i, index in enumerate(indices[:-1]):
            shared = np.minimum.accumulate(forks[i:]) / (spread[i] * spread[i + 1 :])
            correlation[index, indices[i + 1 :]] = correlation[indices[i + 1 :], index] = shared
        return correlation


def _nodes(text: str, source: str) -> tuple[list[int], list[float], dict[int, str], list[int]]:
    """Each node's parent and length, the tips' names, and the node of each comma. A loop, since
    the libraries' recursive parsers fail on a tree some hundreds of forks deep."""
    parents, lengths, forks = [-1], [math.nan], []
    tips: dict[int, str] = {}
    node, last = 0, ""

    def fault(cause: str) -> InputError:
        return InputError(f"{source}: {cause}; save one tree in Newick's form, as (a:1,b:1);")

    for match in _TOKEN.finditer(text):
        token, place = match[0].strip(), f"character {match.start() + 1:,}"
        if token.startswith("["):
            continue
        if last == ";" or (not last and token != "("):
            raise fault(f"'{token[:20]}' at {place} is outside the tree")
        if last in ("(", ",") and token in ",):;":
            raise fault(f"the tip at {place} has no name")
        if last == ":":
            lengths[node] = number(token)
            if not math.isfinite(lengths[node]):
                raise fault(f"'{token[:20]}' at {place} is no branch length")
        elif token in (",", ")") and not node:
            raise fault(f"'{token}' at {place} has no opening bracket")
        elif token == ")":
            node = parents[node]
        elif token in ("(", ","):
            if token == ",":
                forks.append(node := parents[node])
            elif last not in ("", "(", ","):
                raise fault(f"a comma is missing before {place}")
            parents.append(node)
            lengths.append(math.nan)
            node = len(parents) - 1
        elif last in ("(", ","):
            tips[node] = tidy(token[1:-1].replace("''", "'") if token[0] in "'\"" else token)
        last = token
    if node or not tips:
        raise fault("a bracket is not closed" if node else "there is no tree")
    return parents, lengths, tips, forks
