"""Each event as people read it."""

from dataclasses import dataclass

from bot.narration import evidence, hand_off, owning, spending, tools, verdicts, work
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.standing import by_batch, describe, describe_decision
from bot.narration.written import inline, written
from orchestration.classrooms.budgets import explain
from orchestration.classrooms.classroom import Member
from orchestration.log import events, team
from orchestration.log.gaps import about_the_evidence
from orchestration.log.state import State
from orchestration.modes.coordinator.state import Confirmed, Planned, Restated
from orchestration.modes.registry import mode_of
from orchestration.text.language import speaking, tr


@dataclass(frozen=True)
class Passage:
    markdown: str
    # None when Homeroom itself speaks.
    speaker: Member | None = None
    # A small line of plain text.
    footnote: str = ""


def narrate(
    payload: events.Payload,
    state: State,
    *,
    alone: bool = False,
    link: evidence.Link = evidence.no_link,
    brief: bool = False,
) -> list[Passage]:
    """`state` is the state just after the event. `alone` is for a reader who has not seen the contributions, and
    `brief` for one who can open the details.
    """
    with speaking(state.language):
        handed = [Passage(hand_off.hand_off(state, link))] if hand_off.is_due(payload, state) else []
        return [*_passages(payload, state, alone, link, brief), *handed]


def _passages(payload: events.Payload, state: State, alone: bool, link: evidence.Link, brief: bool) -> list[Passage]:
    speaker = state.classroom.member(payload.agent) if isinstance(payload, events.ByAgent) else None
    match payload:
        case events.Framed():
            return [Passage(_frame(payload), speaker)]
        case events.Contribution():
            body = work.gist(payload, state, link) if brief and payload.point else work.body(payload, state, link)
            return [Passage(body, speaker, work.footnote(payload, state, brief=brief and bool(payload.point)))]
        case events.Routed(effort="ask"):
            return [Passage(bullets(tr("First, please say more"), map(inline, payload.questions)))]
        case events.Answered(note=0):
            return [Passage(short_answer(payload, state, link), speaker, tr("A short answer, and no decision"))]
        case events.Resumed() if state.assumed and state.round == 0 and len(state.logged(events.Resumed)) == 1:
            return [Passage(bullets(tr("Going ahead, and assuming"), map(inline, state.assumed)))]
        case events.Concluded(verdict=verdict) if verdict.standing == "findings":
            return [
                Passage(
                    verdicts.findings(verdict, state, link, brief=brief), speaker, verdicts.footnote(verdict, state)
                )
            ]
        case events.Answered():
            small = [evidence.estimates(payload.estimates), tools.evidence_line(payload.evidence)]
            footnote = " · ".join(filter(None, [tr("Answering {name}", name=payload.to.name), *small]))
            return [Passage(paragraphs(tools.warning(payload.evidence), written(payload.text)), speaker, footnote)]
        case events.Held(topic="tool" | "unknown"):
            return [*map(Passage, tools.approval(payload, state))]
        case events.Summarized():
            small = [tr("A summary of opinions, not of checked facts"), evidence.estimates(payload.estimates)]
            return [Passage(_summary(payload), speaker, " · ".join(filter(None, small)))]
        case events.Doubted():
            return [Passage(evidence.doubted(state, payload.numbers, link) or tr("Some evidence had expired."))]
        case events.Grouped() if payload.same:
            merged = (
                literal(tr("“{wording}” counts as “{name}”", wording=wording, name=name))
                for wording, name in payload.same.items()
            )
            return [Passage(bullets(tr("The same answer in other words"), merged), speaker)]
        # The moderator's own goal stands in the summary just above.
        case events.RoundOpened() if payload.crux and payload.raised_by != state.classroom.moderator.name:
            lead = tr(
                "Round {round} is about one point, raised by {raised_by}:",
                round=payload.round,
                raised_by=literal(payload.raised_by),
            )
            return [Passage(f"**{lead}** {inline(payload.crux)}", state.classroom.moderator, tr("Reply if you know"))]
        case events.FloorGiven() if payload.question:
            return [Passage(f"{literal(payload.to or tr('To the team'))}: {inline(payload.question)}", speaker)]
        case Planned():
            return [Passage(work.plan(payload), speaker)]
        case Restated():
            return [Passage(inline(payload.text), speaker, tr("Reading back {subtask}", subtask=payload.subtask))]
        case Confirmed():
            return [
                Passage(
                    inline(payload.text) or tr("That is right. Go ahead."),
                    speaker,
                    tr("On {subtask}", subtask=payload.subtask),
                )
            ]
        case events.Arbitrated():
            ruling = tr(
                "**Whiteboard conflict.** Kept: {claim}\nDropped: {dropped}",
                claim=work.claim(payload.kept),
                dropped=work.claim(payload.dropped),
            )
            return [Passage(paragraphs(ruling, inline(payload.why)), speaker)]
        case events.Held():
            held = [p.payload for p in state.logged(events.Produced) if alone and payload.subject == f"product:{p.seq}"]
            return [
                *(part for product in held for part in narrate(product, state)),
                Passage(literal(work.hold(payload))),
            ]
        case events.Concluded(verdict=verdict) if verdict.standing == "result":
            # A closing call writes new text. Otherwise the result is work that stands just above.
            seen = not (alone or mode_of(state.classroom).closing)
            return [
                Passage(
                    verdicts.result(verdict, state, link, whole=not seen), speaker, verdicts.footnote(verdict, state)
                )
            ]
        case events.Concluded(verdict=verdict):
            return [
                Passage(verdicts.headline(verdict, state, link), speaker, verdicts.footnote(verdict, state)),
                *(Passage(detail, speaker) for detail in [verdicts.detail(verdict, state)] if detail and not brief),
            ]
    notice = _notice(payload, state)
    said = [owning.closed_vote(state), literal(notice) if notice else owning.narrate(payload, state)]
    return [*map(Passage, filter(None, said))]


def _notice(payload: events.Payload, state: State) -> str | None:
    match payload:
        case events.Passed(task="summary"):
            return tr(
                "{agent} could not sum up, so the turns stay in view. {why}", agent=payload.agent, why=payload.why
            )
        case events.Forked():
            return tr(
                "Forked here by {name}. {agent} takes this turn again.", name=payload.by.name, agent=payload.agent
            )
        case events.Attached():
            return tools.attached(payload, state)
        case events.Searched():
            return payload.note
        case events.ToolReturned():
            return tools.outcome(payload, state)
        case events.ChildWaits(waiting=True) if state.order == "run":
            name = next(child.delegated.agent for child in state.children if child.delegated.child == payload.child)
            return tr("The session of {name} waits for a person.", name=name)
        case events.Decided(outcome="sent_back") if state.shelved_verdict:
            redoing = mode_of(state.classroom).redoing(state)
            return describe_decision(payload, state) + (f" ({redoing})" if redoing else "")
        case events.Chose():
            return work.choice(payload)
        case events.Reconsidered(insists=False):
            return tr(
                "{agent} read the whiteboard again and withdrew its entry. {why}", agent=payload.agent, why=payload.why
            )
        case events.Passed(task="compaction" | "cut_in"):
            return None
        case events.Passed(task="pass"):
            return tr("{agent} passes in round {number}.", agent=payload.agent, number=payload.number)
        case events.Passed(task="turn"):
            return tr(
                "{agent} could not answer in round {number} and passes. {why}",
                agent=payload.agent,
                number=payload.number,
                why=payload.why,
            )
        case events.Passed():
            return tr("{agent} could not answer. {why}", agent=payload.agent, why=payload.why)
        case events.Failed():
            return tr("The session cannot go on. {why}", why=payload.why)
        case events.Interrupted():
            return tr("Paused by {name}. Reply to steer, or name an agent to question it.", name=payload.by.name)
        case events.Rerouted(effort="answer"):
            return tr("{name} asked for a short answer.", name=payload.by.name)
        case events.Rerouted():
            return tr("{name} asked for a debate.", name=payload.by.name)
        case events.Stopped(unseen=True):
            return tr("Stopped, because its card was deleted.")
        case events.Resumed():
            return tr("Resumed by {name}.", name=payload.by.name)
        case events.WrappedUp():
            return tr("{name} asked to wrap up. The verdict is on its way.", name=payload.by.name)
        case events.Stopped():
            return tr("Stopped by {name}.", name=payload.by.name)
        case events.OutOfBudget(scope="agent"):
            return tr("{member} has used up its own budget and sits out.", member=payload.member)
        case events.OutOfBudget() if state.last_work:
            return tr("Wrapping up. {reason}", reason=explain(payload.scope))
        case events.Batched():
            return by_batch(payload)
        case events.Extended():
            return tr("{name} extended the budget to {cap}.", name=payload.by.name, cap=spending.cap(payload.budget))
        case events.Lapsed():
            return (
                describe(state)
                if state.is_chat
                else tr("Nobody decided within seven days, so this has lapsed undecided.")
            )
        case events.Reconciled() if state.start.reopens and payload.earlier == state.start.follows:
            return tr("This supersedes the decision that was reopened.")
        case events.Reconciled():
            if payload.supersedes:
                return tr("{name} confirmed that this decision replaces the earlier one.", name=payload.by.name)
            return tr("{name} confirmed that this decision stands beside the earlier one.", name=payload.by.name)
        case events.Decided():
            terms = owning.terms(team.terms(state))
            return describe_decision(payload, state) + (f". {' '.join(terms)}" if terms else "")
    return None


def _frame(framed: events.Framed) -> str:
    if framed.checkable:
        return tr("This has one right answer, so blind ballots will work it out.")
    if framed.open_ended:
        ballot = tr("This is an open question, so the agents will offer ideas and rank them.")
    else:
        listed = literal(" · ".join(framed.options))
        ballot = tr("**Options:** {listed}", listed=listed) if listed else tr("The agents will name the options.")
    return paragraphs(ballot, questions(framed))


def questions(framed: events.Framed) -> str:
    return bullets(tr("Reply if you know (the debate does not wait)"), map(inline, framed.questions))


def short_answer(answer: events.Answered, state: State, link: evidence.Link) -> str:
    sources = evidence.cited(state, answer.cites[:2], link, answer.text)
    gaps = " ".join(about_the_evidence(state, answer.cites))
    return paragraphs(tools.warning(answer.evidence), written(answer.text), *sources, gaps and f"⚠️ {literal(gaps)}")


def _summary(summary: events.Summarized) -> str:
    return paragraphs(
        tr("## Summary after round {round}", round=summary.round),
        bullets(tr("Agreed"), map(inline, summary.agreed)),
        bullets(tr("Refuted"), map(inline, summary.refuted)),
        bullets(tr("Still disputed"), map(inline, summary.disputed)),
        tr("**Next:** {goal}", goal=inline(summary.goal)),
    )
