"""Making a lead's plan one that can be carried out, whatever the lead wrote."""

import re
from collections import Counter
from graphlib import TopologicalSorter

from orchestration.base import limits
from orchestration.base.graphs import find_cycle
from orchestration.log.state import State
from orchestration.modes.coordinator.state import Subtask, skills, subtasks
from orchestration.prompts import values
from orchestration.prompts.values import Fields
from orchestration.text import words


def repaired(state: State, listed: list[Fields]) -> tuple[list[Subtask], list[str]]:
    """The subtasks, each after those that it needs, and what had to be mended."""
    if len(listed) > limits.SUBTASKS:
        raise ValueError(f"a plan has at most {limits.SUBTASKS} subtasks")
    earlier, repairs = {subtask.id: subtask for subtask in subtasks(state)}, []
    known = {tuple(words.tokens(f"{each.title} {each.instruction}")) for each in earlier.values()}
    drafts: dict[str, Fields] = {}
    # From what the lead called a subtask, to its id here.
    ids = {_reference(name): name for name in earlier}
    for each in listed:
        said, name = tuple(words.tokens(f"{each['title']} {each['instruction']}")), f"T{len(earlier) + len(drafts) + 1}"
        if said and said not in known:
            known.add(said)
            drafts[name] = each
            ids |= {_reference(each["title"]): name, _reference(each["id"] or name): name}
    needs: dict[str, list[str]] = {}
    for name, each in drafts.items():
        wanted = each["after"]
        needs[name] = list(dict.fromkeys(ids[_reference(need)] for need in wanted if _reference(need) in ids))
        if any(_reference(need) not in ids for need in wanted):
            repairs.append(f"{name} no longer waits for a subtask that does not exist.")
    while cycle := find_cycle(needs):
        first = min(cycle, key=list(needs).index)
        dropped = cycle[cycle.index(first) + 1]
        needs[first].remove(dropped)
        repairs.append(f"{' → '.join(cycle)} was a cycle, so {first} no longer waits for {dropped}.")
    load: Counter[str] = Counter()
    ordered = []
    for name in (name for name in TopologicalSorter(needs).static_order() if name in drafts):
        each = drafts[name]
        agent, skill, repair = _assign(state, each, load)
        repairs += [f"{name} goes to {agent}: {repair}."] if repair else []
        load[agent] += 1
        text = {"title": each["title"] or words.clip(each["instruction"], 80), "instruction": each["instruction"]}
        ordered.append(Subtask(id=name, agent=agent, skill=skill, after=needs[name], **text))
    return ordered, repairs


def _reference(value: object) -> str:
    return re.sub(r"^(?:t|task|subtask)?[\s#_-]*(?=\d)", "", words.fold_case(values.phrase(value)))


def _assign(state: State, draft: Fields, load: Counter[str]) -> tuple[str, str, str]:
    """The least loaded of those with the skill, the lead's choice winning a tie; that skill; and why it changed."""
    workers, skill = state.available, draft["skill"] or ""
    named = values.name_among(draft["agent"], [worker.name for worker in workers])
    able = [worker.name for worker in workers if skill in skills(worker)]
    able = able or ([named] if named else [worker.name for worker in workers])
    agent = min(able, key=lambda name: (load[name], name != named))
    if agent == named:
        return agent, skill, ""
    if named:
        return agent, skill, f"{named} has more to do" if named in able else f"{named} lacks the skill “{skill}”"
    to_itself = values.name_among(draft["agent"], [state.classroom.moderator.name])
    return agent, skill, "the lead takes no subtask itself" if to_itself else "the plan named no worker that is here"
