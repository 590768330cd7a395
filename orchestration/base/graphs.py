"""What waits for what: stages, subtasks, classrooms inside classrooms."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter


def find_cycle(needs: Mapping[str, Iterable[str]]) -> list[str]:
    """A path on which each needs the next and the last is the first, or nothing."""
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
