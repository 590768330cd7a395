"""What a member's words rest on: which claims the evidence bears out, which figures it lacks, and which calls ran."""

import re
from collections.abc import Sequence

from orchestration.log import claims, events, evidence
from orchestration.log.state import State
from orchestration.text import figures, words

Said = events.Contribution | events.Answered

_CALL_ID = re.compile(r"\bcall\d{5}\b|(?<=\[)call_?\w*\d\w*(?=\])")
_NUMBER = re.compile(r"(?<=[^\s=:]) \[([1-9]\d{0,2})\](?=[.,;]|$)")
_CLAIMS_A_RUN = (
    r"(?:\b(?:I|we) (?:ran|called|queried)|according to|我(?:调用|运行)了) ?(?:the )?`?{0}\b"
    r"|\b{0}`?(?: tool)? ?(?:returned|showed|返回了)"
)
_SUPPOSES = re.compile(r"(?i)\b(?:if|once|unless|until|had|whether|would)\b|如果|假如")


def grounded(
    said: Said, states: list[State], step_key: str, withheld: dict[str, str], known: Sequence[tuple[str, str]]
) -> Said:
    """`states` are those above the session, and then its own. `known` is each source that it holds, with its words."""
    state, records = states[-1], [record for each in states for record in each.tool_records]
    made = said.claims if isinstance(said, events.Contribution) else []
    short = {name: getattr(said, name) for name in ("point", "conclusion") if getattr(said, name, "")}
    text = "\n".join([said.text, *short.values(), *(claim.text for claim in made)])
    changes: dict[str, object] = {
        "text": without_false_numbers(said.text, state) if isinstance(said, events.Spoke) else said.text,
        "estimates": figures.unfounded(text, (text for _, text in known)),
    }
    if "point" in short:
        changes["point"] = without_false_numbers(short["point"], state)
    if made:
        changes["claims"] = [claims.judged(claim, known) for claim in made]
    if isinstance(said, events.Contribution) and getattr(state.classroom.member(said.agent), "remote", None):
        # Its words are opinions, whatever it says of them, and it cannot end the talk.
        changes |= {"cites": [], "claims": []} | ({"moves_to_close": False} if isinstance(said, events.Spoke) else {})
    # An id that people, a file or a tool brought in is no citation, and one that was refused may be spoken of.
    real = {found for _, each in known if "call" in each for found in _CALL_ID.findall(each)}
    real |= {record.id for record in records}
    false = [call_id for call_id in dict.fromkeys(_CALL_ID.findall(text)) if call_id not in real]
    unused = {name for agent in state.classroom.agents for name in agent.tools}
    unused -= {name for record in records if record.ran for name in (record.tool, *record.inner)}
    false += [name for name in sorted(unused) if _claims_a_run(name, text)]
    own = {use.call.id for use in state.tool_uses if use.step == step_key}
    calls = [record for record in records if record.id in own]
    if calls or false or withheld:
        changes["evidence"] = events.ToolEvidence(calls=calls, withheld=withheld, false_citations=false)
    return said.model_copy(update=changes)


def without_false_numbers(text: str, state: State) -> str:
    """A number in brackets looks like a source, so it stays only where there is evidence of that number."""
    return _NUMBER.sub(lambda found: found[0] if evidence.cited(state, [int(found[1])]) else "", text)


def _claims_a_run(name: str, text: str) -> bool:
    """To mention a tool, or to say what it might show, is not to cite it."""
    claim = _CLAIMS_A_RUN.format(rf"(?:\w+(?:\.|__))?{re.escape(name.rpartition('.')[2])}")
    stated = (sentence for sentence in words.sentences(text) if not _SUPPOSES.search(sentence))
    return any(re.search(claim, sentence, re.IGNORECASE) for sentence in stated)
