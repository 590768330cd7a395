"""How often each agent, model and classroom has been right. It is only shown, and weights no count."""

from itertools import groupby
from statistics import fmean
from typing import Literal

from pydantic import BaseModel

from orchestration.base.statistics import interval
from orchestration.log.marking import Kind
from storage import decisions
from storage.database import Database

# Under this many questions, the 95% interval of a share is too wide to say anything.
LEAST_QUESTIONS = 20


class Record(BaseModel):
    source: Literal["outcomes", "eval"]
    kind: Kind
    name: str
    questions: int
    right: int
    # The rest are null while there are too few questions.
    interval: tuple[float, float] | None = None
    mean_confidence: float | None = None
    # Whether the mean confidence lies in the 95% interval of the share that was right, or above or below it.
    confidence: Literal["about right", "too high", "too low"] | None = None


async def track_record(database: Database) -> list[Record]:
    records = []
    for (source, kind, name), group in groupby(await database.read(decisions.marks), key=lambda row: row[:3]):
        marks = [(bool(right), sure) for *_, right, sure in group]
        counted = {"questions": len(marks), "right": sum(right for right, _ in marks)}
        records.append(Record.model_validate({"source": source, "kind": kind, "name": name} | counted | _judged(marks)))
    return records


def _judged(marks: list[tuple[bool, float | None]]) -> dict[str, object]:
    if len(marks) < LEAST_QUESTIONS:
        return {}
    judged: dict[str, object] = {"interval": interval(sum(right for right, _ in marks), len(marks))}
    stated = [(right, sure) for right, sure in marks if sure is not None]
    if len(stated) >= LEAST_QUESTIONS:
        low, high = interval(sum(right for right, _ in stated), len(stated))
        mean = fmean(sure for _, sure in stated)
        fit = "too high" if mean > high + 1e-9 else "too low" if mean < low else "about right"
        judged |= {"mean_confidence": mean, "confidence": fit}
    return judged
