"""Whether weighting ballots by their model's track record would make the count right more often. It needs no model.

uv run python -m benchmarks.weighting FILE ...

The records are made from the even rows of a file of recorded answers, and tried on the odd ones.
"""

import math
import sys
from collections import Counter
from pathlib import Path

from benchmarks.ballots import rows_of
from orchestration.base.statistics import paired_difference
from orchestration.text import answers


def ballots_of(row):
    """One for each model: of its samples, the first."""
    given = {model: said if "question" in row else said[0].strip("-") for model, said in row["ballots"].items()}
    return {model: answers.bare(said) for model, said in given.items() if answers.bare(said)}


def is_right(answer, row):
    return answers.same(answer, row["answer"], a_figure=True)


def log_odds(rows):
    """The best weights, if models erred independently."""
    right = Counter(model for row in rows for model, said in ballots_of(row).items() if is_right(said, row))
    return {model: max(math.log((times + 1) / (len(rows) - times + 1)), 0.01) for model, times in right.items()}


def wins(row, weights):
    cast = ballots_of(row)
    support = {
        said: sum(weights.get(model, 1) for model, other in cast.items() if answers.same(said, other, a_figure=True))
        for said in cast.values()
    }
    return is_right(max(support, key=support.get, default=""), row)


for file in sys.argv[1:]:
    rows = rows_of(file)
    weights, held_out = log_odds(rows[::2]), rows[1::2]
    weighted, plain = ([wins(row, each) for row in held_out] for each in (weights, {}))
    lead, low, high = (100 * each for each in paired_difference(weighted, plain))
    print(f"{Path(file).name}: of {len(held_out)}, {sum(plain)} right plainly and {sum(weighted)} weighted;", end=" ")
    print(f"{lead:+.1f} points ({low:+.1f} to {high:+.1f})")
