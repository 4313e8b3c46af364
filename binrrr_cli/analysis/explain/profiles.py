"""The spatial range and the phylogenetic signal, from the evidence for each value on a grid."""

import numpy as np

from binrrr_cli.analysis.explain.estimates import Estimates
from binrrr_cli.core.links import normal_reach
from binrrr_cli.methods.auto.features.space import Space
from binrrr_cli.methods.auto.kin.kinship import Kinship
from binrrr_cli.stats.profile import profile_quantiles

# The evidence for a range is approximate. This is the sd of its error in the range's logarithm, as
# found on simulated surveys.
_RANGE_ERROR = 0.35


def spatial_range(space: Space, level: float) -> Estimates:
    """The model's own, with limits under a prior that is flat in the range's logarithm."""
    ranges, evidence = space.range_profile
    own = np.log(space.range)
    apart = profile_quantiles(np.log(ranges), evidence, (1 + level * np.array([-1, 1])) / 2) - own
    below, above = np.hypot(apart, normal_reach(level) * _RANGE_ERROR)
    return Estimates.of(*np.exp([own, own - below, own + above]))


def phylogenetic_signal(kinship: Kinship, level: float) -> Estimates | None:
    """Of the effects' variance that the traits leave, the share that follows the tree: Pagel's λ.
    It is the posterior median under a flat prior."""
    if (evidence := kinship.signal_profile) is None:
        return None
    shares = np.array([1 - level, 1, 1 + level]) / 2
    lower, median, upper = profile_quantiles(np.linspace(0, 1, len(evidence)), evidence, shares)
    return Estimates.of(median, lower, upper)
