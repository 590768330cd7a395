"""Making a lead's plan one that can be carried out, whatever the lead wrote."""

import re
from collections import Counter
from graphlib import TopologicalSorter

from orchestration import limits
from orchestration.events import Subtask
from orchestration.graphs import find_cycle
from orchestration.state import State
from orchestration.tasks import fields
from orchestration.tasks.fields import Fields
from orchestration.text import words


def repaired(state: State, listed: list[Fields]) -> tuple[list[Subtask], list[str]]:
    """The subtasks, each after those that it needs, and what had to be mended."""
    if len(listed) > limits.SUBTASKS:
        raise ValueError(f"a plan has at most {limits.SUBTASKS} subtasks")
    earlier, repairs = {subtask.id: subtask for subtask in state.subtasks}, []
    known = {tuple(words.tokens(f"{each.title} {each.instruction}")) for each in earlier.values()}
    drafts: dict[str, Fields] = {}
    # From what the lead called a subtask, to its id here.
    ids = {_reference(name): name for name in earlier}
    for each in listed:
        title, instruction = fields.phrase(each.get("title")), fields.line(each.get("instruction"))
        if (said := tuple(words.tokens(f"{title} {instruction}"))) and said not in known:
            known.add(said)
            drafts[name := f"T{len(earlier) + len(drafts) + 1}"] = each | {"title": title, "instruction": instruction}
            ids |= {_reference(title): name, _reference(each.get("id") or name): name}
    needs: dict[str, list[str]] = {}
    for name, each in drafts.items():
        wanted = fields.items(each.get("after"), limits.SUBTASKS)
        needs[name] = list(dict.fromkeys(ids[_reference(need)] for need in wanted if _reference(need) in ids))
        if any(_reference(need) not in ids for need in wanted):
            repairs.append(f"{name} no longer waits for a subtask that does not exist.")
    while cycle := find_cycle(needs):
        first = min(cycle, key=list(needs).index)
        needs[first].remove(dropped := cycle[cycle.index(first) + 1])
        repairs.append(f"{' → '.join(cycle)} was a cycle, so {first} no longer waits for {dropped}.")
    load: Counter[str] = Counter()
    subtasks = []
    for name in (name for name in TopologicalSorter(needs).static_order() if name in drafts):
        each = drafts[name]
        agent, skill, repair = _assign(state, each, load)
        repairs += [f"{name} goes to {agent}: {repair}."] if repair else []
        load[agent] += 1
        text = {"title": each["title"] or words.clip(each["instruction"], 80), "instruction": each["instruction"]}
        subtasks.append(Subtask(id=name, agent=agent, skill=skill, after=needs[name], **text))
    return subtasks, repairs


def _reference(value: object) -> str:
    return re.sub(r"^(?:t|task|subtask)?[\s#_-]*(?=\d)", "", words.fold_case(fields.phrase(value)))


def _assign(state: State, draft: Fields, load: Counter[str]) -> tuple[str, str, str]:
    """The least loaded of those with the skill, the lead's choice winning a tie; that skill; and why it changed."""
    workers = state.available
    skill = (
        fields.name_among(draft.get("skill"), list({skill: None for each in workers for skill in each.skills})) or ""
    )
    named = fields.name_among(draft.get("agent"), [worker.name for worker in workers])
    able = [worker.name for worker in workers if skill in worker.skills]
    able = able or ([named] if named else [worker.name for worker in workers])
    agent = min(able, key=lambda name: (load[name], name != named))
    if agent == named:
        return agent, skill, ""
    if named:
        return agent, skill, f"{named} has more to do" if named in able else f"{named} lacks the skill “{skill}”"
    to_itself = fields.name_among(draft.get("agent"), [state.classroom.moderator.name])
    return agent, skill, "the lead takes no subtask itself" if to_itself else "the plan named no worker that is here"
