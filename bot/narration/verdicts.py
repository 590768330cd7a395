"""A verdict in words: one screen that is enough to decide on, and the detail."""

from collections import Counter

from bot.narration import evidence
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.spending import spent
from bot.narration.tools import made
from bot.narration.work import claim
from bot.narration.written import inline, written
from orchestration.log.ballots import is_clear
from orchestration.log.evidence import pooled
from orchestration.log.state import State
from orchestration.log.verdict import Dissent, IdeaGroup, StopReason, Tally, Verdict, Vote
from orchestration.modes.registry import mode_of
from orchestration.text.language import marked, tr, tr_count
from orchestration.text.words import clip

STOP_REASONS: dict[StopReason, str] = {
    "consensus": marked("no agent disputes the answer"),
    "clear_count": marked("more talk could not change the count"),
    "no_new_points": marked("a round brought nothing new"),
    "stalemate": marked("more talk would not settle it"),
    "completed": marked("the work is done"),
    "max_rounds": marked("the round limit was reached"),
    "budget": marked("the budget had no room for more"),
    "wrapped_up": marked("a person asked to wrap up"),
    "stopped": marked("a person stopped it"),
    "failed": marked("it failed"),
}
# What the first screen holds. Whatever is left out or clipped there stands whole in the detail.
TOP, FINDINGS_SHOWN = 3, 5
LINE = 200


def title(verdict: Verdict) -> str:
    """The outcome as a line of plain text. Only a count with no dissent is called consensus."""
    if verdict.count:
        return _counted(verdict, verdict.count)
    counts = [len(agents) for agents in verdict.final_vote.values()]
    score = "–".join(map(str, counts))
    match verdict.standing:
        case "consensus":
            return tr("{option} (consensus of the {counts} agents who voted)", option=verdict.option, counts=counts[0])
        case "majority":
            return tr("{option} (split {score}, by majority)", option=verdict.option, score=score)
        case "split" if verdict.option:
            backing = tr("the moderator leans to") if counts[0] == counts[1] else tr("the most votes are for")
            return tr(
                "Split {score} with no majority; {backing} {option}",
                score=score,
                backing=backing,
                option=verdict.option,
            )
        case "split":
            return tr("Split {score} with no majority", score=score)
        case "unopposed":
            return tr("{option} (only one agent voted)", option=verdict.option)
        case "ideas":
            return tr("Ideas, ranked by the agents' support")
        case "result" | "findings":
            return verdict.outcome
    return tr("No agent took a position")


def _counted(verdict: Verdict, tally: Tally) -> str:
    if not tally.lead:
        score = "–".join(map(str, tally.votes.values()))
        return tr("The ballots tie {score}", score=score) + (
            tr("; the moderator leans to {option}", option=verdict.option) if verdict.option else ""
        )
    ballots = tr_count("{n} blind ballot", "{n} blind ballots", tally.cast)
    return tr(
        "{option} ({number} of {ballots}: {sureness})",
        option=verdict.option,
        number=max(tally.votes.values()),
        ballots=ballots,
        sureness=_sureness(tally),
    )


def _sureness(tally: Tally) -> str:
    """A lead that took many ballots to reach is less often right, and can be luck."""
    if not is_clear(tally):
        return tr("too close to be sure") if len(tally.votes) > 1 else tr("too few to be sure")
    against = tally.cast - max(tally.votes.values())
    return tr("clear") if not against else tr("fairly clear") if against == 1 else tr("only a lean")


def _cited(verdict: Verdict, state: State, link: evidence.Link) -> list[str]:
    return evidence.cited(state, verdict.cites, link, " ".join([verdict.recommendation, *verdict.reasons]))


def _rests_on(verdict: Verdict, state: State, link: evidence.Link) -> str:
    if lines := _cited(verdict, state, link):
        return bullets(tr("Rests on"), lines)
    return (
        tr("It cites none of the evidence.")
        if pooled(state)
        else tr("It rests on the question and the models' own knowledge.")
    )


def headline(verdict: Verdict, state: State, link: evidence.Link = evidence.no_link) -> str:
    holders = Counter(entry.position for entry in verdict.dissent)
    dissent = [
        _dissent(entry, clip(entry.argument, LINE), others=holders[entry.position] - 1)
        for entry in _one_per_option(verdict.dissent)[:TOP]
    ]
    ranked = [f"{place}. {_group(group)}" for place, group in enumerate(verdict.ideas[: TOP + 2], start=1)]
    dissent += [
        tr("The moderator doubts the count: {objection}", objection=inline(clip(verdict.objection, LINE)))
    ] * bool(verdict.objection)
    ballots = [
        tr("{votes} for {option}", votes=votes, option=literal(option))
        for option, votes in (verdict.count.votes if verdict.count else {}).items()
    ]
    votes = [tr("Blind ballots: {ballots}", ballots=" · ".join(ballots))] if ballots else []
    votes += [tr("The agents: {score}", score=_score(verdict.final_vote))] if verdict.final_vote else []
    return paragraphs(
        tr("## Verdict: {title}", title=literal(title(verdict))),
        inline(clip(verdict.recommendation, 2 * LINE)),
        "\n".join(ranked),
        bullets(tr("Why"), (inline(clip(reason, LINE)) for reason in verdict.reasons[:TOP])),
        _rests_on(verdict, state, link),
        literal(evidence.estimates(verdict.estimates)),
        bullets(tr("Votes"), votes),
        bullets(tr("Dissent"), dissent),
        verdict.would_overturn
        and tr("**Would overturn it:** {would_overturn}", would_overturn=inline(clip(verdict.would_overturn, LINE))),
        f"⚠️ {literal(clip(' '.join(verdict.caveats), 2 * LINE))}" if verdict.caveats else None,
        bullets(tr("Next steps"), (inline(clip(step, LINE)) for step in verdict.next_steps[:TOP])),
    )


def findings(verdict: Verdict, state: State, link: evidence.Link, *, brief: bool) -> str:
    severities = {"high": tr("Serious"), "medium": tr("Moderate"), "low": tr("Minor")}
    shown, entries = verdict.findings[: FINDINGS_SHOWN if brief else None], []
    for place, each in enumerate(shown, start=1):
        quoted = [tr("About: “{words}”", words=literal(each.quote))] if each.quote else []
        sources = (
            quoted or evidence.cited(state, each.cites[:1], link, each.fault) or [tr("It cites none of the evidence.")]
        )
        lines = [f"**{severities[each.severity]}.** {inline(each.fault)} ({literal(', '.join(each.agents))})", *sources]
        entries.append(f"{place}. " + "\n    ".join([*lines, tr("**Fix:** {fix}", fix=inline(each.fix))]))
    more = len(verdict.findings) - len(shown)
    return paragraphs(
        tr("## Review: {title}", title=literal(title(verdict))),
        inline(verdict.recommendation),
        "\n".join(entries),
        tr("and {n} more, under Details", n=more) if more else None,
        f"⚠️ {literal(' '.join(verdict.caveats))}" if verdict.caveats else None,
    )


def result(verdict: Verdict, state: State, link: evidence.Link, *, whole: bool) -> str:
    """For a mode with no vote. Unless `whole`, the work itself stands just above."""
    unsure = {c.text: c for each in verdict.conclusions for c in each.claims if not (c.checked or c.key)}
    return paragraphs(
        tr("## Verdict: {title}", title=literal(title(verdict))),
        inline(verdict.recommendation) if verdict.data is None else None,
        bullets(tr("⚠️ Caveats"), map(literal, verdict.caveats)),
        bullets(tr("Rests on"), _cited(verdict, state, link)),
        literal(evidence.estimates(verdict.estimates)),
        bullets(tr("Risks"), map(inline, verdict.risks)),
        bullets(tr("Not yet confirmed"), map(claim, unsure.values())),
        _whiteboard(verdict),
        _made(state),
        tr("**In full**\n\n{written}", written=written(verdict.result)) if whole and verdict.result else None,
    )


def detail(verdict: Verdict, state: State) -> str:
    changes = [
        tr(
            "{agent}, round {round}: {before} → {after}. ",
            agent=literal(change.agent),
            round=change.round,
            before=literal(change.before),
            after=literal(change.after),
        )
        + (inline(change.reason) if change.reason else tr("Gave no reason."))
        for change in verdict.changes
    ]
    ideas = [
        "\n".join([_group(group), *(f"  - {inline(idea)}" for idea in group.ideas if idea != group.title)])
        for group in verdict.ideas
    ]
    reasons_clipped = len(verdict.reasons) > TOP or any(len(reason) > LINE for reason in verdict.reasons)
    dissent_clipped = len(_one_per_option(verdict.dissent)[:TOP]) < len(verdict.dissent) or any(
        len(entry.argument) > LINE for entry in verdict.dissent
    )
    parts = paragraphs(
        inline(verdict.recommendation) if len(verdict.recommendation) > 2 * LINE else None,
        bullets(tr("All reasons"), map(inline, verdict.reasons)) if reasons_clipped else None,
        bullets(tr("All ideas"), ideas),
        bullets(tr("Assumptions"), map(inline, verdict.assumptions)),
        bullets(tr("Risks"), map(inline, verdict.risks)),
        bullets(tr("Alternatives"), map(inline, verdict.alternatives)),
        bullets(tr("All next steps"), map(inline, verdict.next_steps)) if verdict.next_steps[TOP:] else None,
        tr("**Would overturn it:** {would_overturn}", would_overturn=inline(verdict.would_overturn))
        if len(verdict.would_overturn) > LINE
        else None,
        bullets(tr("Dissent in full"), (_dissent(d, d.argument) for d in verdict.dissent)) if dissent_clipped else None,
        tr("**The moderator's doubt:** {objection}", objection=inline(verdict.objection))
        if len(verdict.objection) > LINE
        else None,
        bullets(tr("The agents' positions"), _positions(verdict)),
        bullets(tr("Changed position"), changes),
        _whiteboard(verdict),
        _made(state),
        bullets(tr("All caveats"), map(literal, verdict.caveats))
        if len(" ".join(verdict.caveats)) > 2 * LINE
        else None,
    )
    return parts and paragraphs(tr("## Detail"), parts)


def _positions(verdict: Verdict) -> list[str]:
    if verdict.opening_vote == verdict.final_vote:
        return [_roll(verdict.final_vote)] if verdict.final_vote else []
    return [
        tr("Opening: {roll}", roll=_roll(verdict.opening_vote)),
        tr("Final: {roll}", roll=_roll(verdict.final_vote)),
    ]


def footnote(verdict: Verdict, state: State) -> str:
    rounds, why = state.last_round if mode_of(state.classroom).has_rounds else 0, why_it_stopped(verdict, state)
    if verdict.stop_reason == "completed":
        ended = tr_count("Ended after {n} round", "Ended after {n} rounds", rounds) if rounds else tr("Ended")
    else:
        ended = tr_count("Stopped after {n} round", "Stopped after {n} rounds", rounds) if rounds else tr("Stopped")
    return f"{ended}: {why} · {spent(verdict.usage)}"


def why_it_stopped(verdict: Verdict, state: State) -> str:
    return tr({**STOP_REASONS, **mode_of(state.classroom).stop_reasons}[verdict.stop_reason])


def _made(state: State) -> str:
    used = Counter(
        (record.tool, tr("not run") if not record.ran else tr("failed") if record.error else tr("succeeded"))
        for record in state.tool_records
    )
    outcomes = ((name, [f"{n} {how}" for (tool, how), n in used.items() if tool == name]) for name in dict(used.keys()))
    listed = literal("; ".join(f"{name}: {', '.join(counts)}" for name, counts in outcomes))
    return paragraphs(
        listed and tr("**Tool calls:** {listed}", listed=listed),
        bullets(tr("Files"), (literal(made(f)) for f in state.files_made)),
    )


def _whiteboard(verdict: Verdict) -> str:
    return bullets(tr("Whiteboard"), (claim(entry.claim, entry.version) for entry in verdict.whiteboard))


def _one_per_option(dissent: list[Dissent]) -> list[Dissent]:
    """The surest voice for each losing option."""
    by_confidence = sorted(dissent, key=lambda entry: entry.confidence or 0)
    return list({entry.position: entry for entry in by_confidence}.values())


def _dissent(entry: Dissent, argument: str, others: int = 0) -> str:
    more = tr(" and {others} more", others=others) if others else ""
    return tr(
        "{agent}{more}, for {position}: {argument}",
        agent=literal(entry.agent),
        more=more,
        position=literal(entry.position),
        argument=inline(argument),
    )


def _group(group: IdeaGroup) -> str:
    backers = literal(", ".join(group.agents)) or tr("no longer backed")
    return f"{literal(group.title)} ({tr_count('{n} point', '{n} points', group.points)}: {backers})"


def _score(vote: Vote) -> str:
    return " · ".join(
        tr("{number} for {option}", number=len(agents), option=literal(option)) for option, agents in vote.items()
    ) or tr("none")


def _roll(vote: Vote) -> str:
    return "; ".join(literal(f"{option} ({', '.join(agents)})") for option, agents in vote.items()) or tr("none")
