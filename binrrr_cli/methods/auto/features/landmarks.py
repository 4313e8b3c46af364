"""Made-up points that lie where the training rows do. A model stores these, and never a row."""

from collections.abc import Callable

import numpy as np

from binrrr_cli.core.types import Floats
from binrrr_cli.stats.clusters import distinct, nearest

_SOURCES = 3  # distinct rows behind each landmark
_POOL = 6000  # rows among which they are sought
_SCATTER = 1.2  # times their spread, so that the landmarks surround them


def scattered(
    places: Floats,
    count: int,
    rng: np.random.Generator,
    embed: Callable[[Floats], Floats] = np.asarray,
) -> Floats:
    """Each is drawn from the normal distribution of a few rows near one another, column by column.

    The rows differ, so at least one coordinate is random, and no landmark is a row.
    """
    pool = places[distinct(places[:_POOL])[0]]
    points = embed(pool)
    sources = pool[nearest(points[:count], points, _SOURCES)]
    turn = np.arange(count) % len(sources)
    noise = rng.standard_normal((count, pool.shape[1]), np.float32)
    return sources.mean(axis=1)[turn] + _SCATTER * sources.std(axis=1)[turn] * noise
