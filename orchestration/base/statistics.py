"""95% intervals."""

import math
from collections import Counter
from collections.abc import Sequence

_Z = 1.96


def interval(right: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(centre - half, 0), min(centre + half, 1)


def paired_difference(these: Sequence[bool], those: Sequence[bool]) -> tuple[float, float, float]:
    """The difference in accuracy on the same questions, with Bonett and Price's 95% interval.

    Unlike a bootstrap, it does not shrink to nothing when a small sample has no disagreement.
    """
    pairs, total = Counter(zip(these, those, strict=True)), len(these)
    wins, losses = ((pairs[pair] + 1) / (total + 2) for pair in ((True, False), (False, True)))
    half = _Z * math.sqrt((wins + losses - (wins - losses) ** 2) / (total + 2))
    return (sum(these) - sum(those)) / total, max(wins - losses - half, -1), min(wins - losses + half, 1)
