"""What a member's words rest on, from the log: the calls that ran, and those that it cites though they did not."""

import re

from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.verdict import Claim

Said = events.Contribution | events.Answered

_CALL_ID = re.compile(r"\bcall(?:\d+|_[A-Za-z]*\d[A-Za-z0-9]*)\b")
_CLAIMS_A_RUN = (
    r"(?:\b(?:I|we) (?:ran|called|queried)|according to|output of|result of|调用了|运行了|根据) ?(?:the )?`?{0}\b"
    r"|\b{0}`? ?(?:returned|shows|showed|reports|返回|显示)"
)


def with_evidence(said: Said, states: list[State], step_key: str, withheld: dict[str, str], files: list[str]) -> Said:
    """`states` are those above the session, and then its own."""
    state, records = states[-1], [record for each in states for record in each.tool_records]
    own = {use.call.id for use in state.tool_uses if use.step == step_key}
    ran = [record for record in records if record.ran]
    claims = said.claims if isinstance(said, events.Contribution) else []
    sources = [*(claim.source for claim in claims), *getattr(said, "sources", [])]
    text = " ".join([said.text, getattr(said, "conclusion", ""), *(claim.text for claim in claims), *sources])
    # An id that people, a file or a tool brought in is no citation.
    outputs = (use.result.text for use in state.tool_uses if use.result and not use.result.error)
    given = [state.start.question, state.start.brief, *(note.text for note in state.notes), *files, *outputs]
    known = {found for each in given if "call" in each for found in _CALL_ID.findall(each)}
    known |= {record.id for record in ran}
    # One that was refused may be spoken of, but is no source.
    known |= {record.id for record in records} - set(_CALL_ID.findall(" ".join(sources)))
    has_tools = bool(records) or any(agent.tools for agent in state.classroom.agents)
    cited = _CALL_ID.findall(text) if has_tools else re.findall(r"\[(call\d{5})\]", text)
    false = [call_id for call_id in dict.fromkeys(cited) if call_id not in known]
    unused = {name for agent in state.classroom.agents for name in agent.tools}
    unused -= {name for record in ran for name in (record.tool, *record.inner)}
    false += [name for name in sorted(unused) if _cites_by_name(name, text, sources)]
    calls = [record for record in records if record.id in own]
    if not (calls or false or withheld):
        return said
    changes: dict[str, object] = {"evidence": events.Evidence(calls=calls, withheld=withheld, false_citations=false)}
    if claims:
        succeeded = {record.id for record in ran if not record.error}
        changes["claims"] = [_judged(claim, bool(false), succeeded) for claim in claims]
    return said.model_copy(update=changes)


def _cites_by_name(name: str, text: str, sources: list[str]) -> bool:
    tool = rf"(?:\w+(?:\.|__))?{re.escape(name.rpartition('.')[2])}"
    as_source = any(
        re.fullmatch(rf"(?:the )?`?{tool}`?(?: tool| output| result|\(.*\))?", source, re.I) for source in sources
    )
    return as_source or re.search(_CLAIMS_A_RUN.format(tool), text, re.IGNORECASE) is not None


def _judged(claim: Claim, distrusted: bool, succeeded: set[str]) -> Claim:
    if distrusted:
        return claim.model_copy(update={"mark": "to_confirm"}) if claim.mark == "fact" else claim
    return claim.model_copy(update={"checked": bool(succeeded.intersection(_CALL_ID.findall(claim.source)))})
