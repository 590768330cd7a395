"""Real models' recorded answers, replayed through Homeroom's count. It needs no model.

uv run python -m benchmarks.ballots GSM8K_FILE GPQA_FILE

Each line of a file has `answer` and `ballots`. It exits with 1 while any target is missed.
"""

import json
import random
import re
import sys
from decimal import Decimal
from itertools import combinations
from pathlib import Path
from statistics import mean

from orchestration.log.ballots import MOST_BALLOTS, is_clear, still_wanted, tally
from orchestration.text import answers
from orchestration.text.options import asks_for_a_figure

SHUFFLES = 20


def rows_of(file):
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]


def ballots_of(row):
    """One model's samples are a text of letters; otherwise each model gave one answer."""
    samples = "question" not in row
    given = (
        [letter for letters in row["ballots"].values() for letter in letters] if samples else row["ballots"].values()
    )
    return [None if answer == "-" else answers.bare(answer) or None for answer in given]


def replay(rows):
    """For each question and order: whether the count was right, whether all nine were, its ballots, and if clear."""
    chance = random.Random(1)
    for row in rows:
        a_figure = asks_for_a_figure(row.get("question", ""))
        for _ in range(SHUFFLES):
            nine, cast = tuple(chance.sample(ballots_of(row), MOST_BALLOTS)), 0
            while wanted := still_wanted(counted := tally(nine[:cast], (), a_figure)):
                cast += wanted
            leaders = (next(iter(each.votes), "") for each in (counted, tally(nine, (), a_figure)))
            yield *(answers.same(leader, row["answer"], a_figure=True) for leader in leaders), cast, is_clear(counted)


def value_of(answer):
    """A plain reading to check the count's against: the one number in an answer."""
    numbers = re.findall(r"-?\d[\d,]*(?:\.\d+)?", answer or "")
    return Decimal(numbers[0].replace(",", "")) if len(numbers) == 1 else None


def misreadings(rows):
    """Of every four answers with one value, how many are split; and how many pairs with two values are merged."""
    agreeing, split, merged = 0, 0, 0
    for row in rows:
        a_figure = asks_for_a_figure(row["question"])
        numeric = [answer for answer in ballots_of(row) if value_of(answer) is not None]
        for four in combinations(numeric, 4):
            if len(set(map(value_of, four))) == 1:
                agreeing, split = agreeing + 1, split + (len(tally(four, (), a_figure).votes) > 1)
        differing = (pair for pair in combinations(numeric, 2) if len(set(map(value_of, pair))) == 2)
        merged += sum(len(tally(pair, (), a_figure).votes) == 1 for pair in differing)
    return agreeing, split, merged


def main(gsm8k, gpqa):
    met = []
    for file in (gsm8k, gpqa):
        runs = list(replay(rows_of(file)))
        count, nine, cast, _ = map(mean, zip(*runs, strict=True))
        clear, close = (mean(run[0] for run in runs if run[3] == kind) for kind in (True, False))
        print(f"{Path(file).name}: {count:.1%} right on {cast:.2f} ballots; a vote of nine {nine:.1%}")
        print(f"  right when clear {clear:.1%}, when close {close:.1%}")
        met += [nine - count <= 0.01, cast <= 5]
    agreeing, split, merged = misreadings(rows_of(gsm8k))
    print(f"Four that agree in value: {split} of {agreeing} split ({split / agreeing:.2%}). False merges: {merged}")
    return 0 if all([*met, split < agreeing / 100, not merged]) else 1


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
