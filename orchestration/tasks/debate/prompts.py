"""What each member is asked to do."""

from orchestration import tally
from orchestration.memory.in_session import Prompt, summed_up
from orchestration.prompting import quote, section
from orchestration.state import State
from orchestration.steps import BLIND, Answer, Choose, Speak, Summarize
from orchestration.tasks import ground
from orchestration.tasks.debate.schemas import NOBODY, PEOPLE


def frame(state: State) -> Prompt:
    kinds = {
        "auto": '- "kind": "choice" if the question asks to pick one answer or to say yes or no, '
        '"open" if it asks for a list of ideas\n',
        "vote": "",
        "ideas": "",
    }
    options = '- "options": the 2 to 5 possible answers, a few words each, in the question\'s own words\n'
    task = (
        "Frame the question for the panel. Do not answer it.\nReply with a JSON object:\n"
        f"{kinds[state.classroom.outcome]}{'' if state.classroom.outcome == 'ideas' else options}"
        '- "questions": up to 3 short questions to the team about its situation, whose answers would matter most'
    )
    return Prompt(state, state.classroom.moderator, state.seq, task)


def turn(state: State, step: Speak) -> Prompt:
    agent = state.classroom.member(step.agent)
    personal = 'Take your turn in that role, saying "I" for yourself.'
    if step.round == 1:
        task = "Open the debate. Give your own answer, with the two strongest reasons that your role sees."
    elif step.cuts_in_on:
        task = (
            f"This is round {step.round}, and not your turn. Cut in only to correct something just said that would "
            'mislead the others. You may do so once a round. Otherwise your move is "pass".'
        )
    else:
        task = (
            f"This is round {step.round}. Take one specific point that another member made, say who made it, "
            "and rebut it or build on it with something not yet said. "
            'If you have nothing to add, your argument is just "Nothing new."'
        )
        personal += _put_to(state, step)
    if state.notes:
        task += f" Take into account what the team said last: {quote(state.notes[-1].text)}"
    fields = ['- "argument": what you say to the panel, in the first person, at most 120 words']
    if state.open_ended:
        fields.append(
            f'- "ideas": the {tally.IDEAS_PER_TURN} ideas that you now rate highest, best first, a short phrase each. '
            "To back another member's idea, copy its words"
        )
    else:
        fields.append(_position_fields(state.options(step.reads_to)))
        if held := tally.latest_positions(state).get(agent.name):
            personal += f" You hold {quote(held.position or '')}. Change that for a better argument, never to fit in."
            fields.append('- "change_reason": if your position changed, the point that changed it; otherwise ""')
    if step.round > 1:
        fields.append(f'- "to": the member who should answer you, or "{NOBODY}"')
        fields.append('- "move": "speak"; "pass" to say nothing; or "close" if the debate is ready for its verdict')
    fields += ground.instructions(state)
    task = "\n".join([task, "Reply with a JSON object:", *fields])
    return Prompt(state, agent, step.reads_to, task, rebuts=True, personal=personal)


def _put_to(state: State, step: Speak) -> str:
    turns = [turn.payload for turn in state.turns if turn.seq <= step.reads_to]
    last_own = max((turn.round for turn in turns if turn.agent == step.agent), default=0)
    askers = dict.fromkeys(turn.agent for turn in turns if turn.to == step.agent and turn.round >= last_own)
    asked = f" The moderator asks you: {quote(state.floor.question)}" if state.floor.question else ""
    return asked + (f" {' and '.join(askers)} addressed you, so answer that first." if askers else "")


def choice(state: State, step: Choose) -> Prompt:
    people = f', or "{PEOPLE}" if only the people who asked can settle the point at issue' if step.people_too else ""
    task = (
        "Choose who speaks next: whoever was addressed, or can move the debate furthest.\n"
        f'Reply with a JSON object:\n- "next": one of {", ".join(map(quote, step.among))}{people}\n'
        '- "question": what you want to hear from them, in one sentence'
    )
    return Prompt(state, state.classroom.moderator, state.seq, task)


def _position_fields(options: list[str]) -> str:
    if not options:
        return '- "position": the answer that your argument supports, in a few words'
    return (
        f'- "position": the option that your argument supports: {", ".join(map(quote, options))}, or "Other"\n'
        '- "other_option": for "Other", the name of your own option in a few words; otherwise ""'
    )


def answer(state: State, step: Answer) -> Prompt:
    task = (
        f"{step.note.by.name} on the team has addressed you: {quote(step.note.text)}\n"
        'Reply with a JSON object:\n- "answer": your direct answer to that, in the first person, at most 120 words'
    )
    member = state.classroom.member(step.agent)
    if state.classroom.mode not in ("debate", "chat"):
        return Prompt(state, member, state.seq, task, material=_work_so_far(state, step.agent))
    # Until the blind round is over, not even an answer may read the others.
    opening = state.round <= 1 and not state.closed and len(state.turns) < len(state.classroom.speakers)
    return Prompt(state, member, BLIND if opening and state.classroom.mode == "debate" else state.seq, task)


def _work_so_far(state: State, agent: str) -> str:
    lines = [quote(f"{task.id}, for {task.agent}: {task.title}") for task in state.subtasks]
    for product in {event.payload.task: event.payload for event in state.products}.values():
        lines.append(summed_up(product) + (f" In full: {quote(product.text)}" if product.agent == agent else ""))
    own = [review.payload for review in state.reviews if review.payload.agent == agent]
    return section("The work so far:", [*lines, *(f"Your review: {quote(' '.join(r.changes))}" for r in own[-1:])])


def summary(state: State, step: Summarize) -> Prompt:
    task = (
        f"Sum up the debate after round {step.round}. Your summary replaces the older turns, so keep the figures "
        "and say who holds what. Use at most 4 one-sentence items a list; a list may be empty.\n"
        "Reply with a JSON object:\n"
        '- "agreed": points that nobody contests\n'
        '- "refuted": claims that were shown to be wrong, and why\n'
        '- "disputed": points still contested. If a dispute in your last summary has not moved, copy its words\n'
        '- "goal": the one thing that the next rounds must settle. If the talk has drifted from the question, '
        "say so and lead it back"
    )
    return Prompt(state, state.classroom.moderator, state.seq, task)


def verdict(state: State) -> Prompt:
    leaders = tally.leaders(state)
    fields = []
    if state.open_ended:
        ideas = [f"{number}. {quote(idea)}" for number, idea in enumerate(tally.all_ideas(state), start=1)]
        situation = "\n".join(["The ideas:", *ideas])
        fields.append('- "themes": the ideas in groups, each {"title": a few words, "ideas": [their numbers]}')
    else:
        count = "; ".join(f"{quote(option)}: {', '.join(agents)}" for option, agents in tally.final_vote(state).items())
        situation = f"The final vote: {count or 'nobody took a position'}."
        if len(tally.final_vote(state)) > 1:
            situation += " The panel is split, so do not say that it agrees."
        if len(leaders) > 1:
            fields.append(f'- "option": the one with the stronger arguments: {" or ".join(map(quote, leaders))}')
        elif leaders:
            fields.append(f'- "option": {quote(leaders[0])}, which leads the vote')
    fields += [
        '- "recommendation": what the team should do, naming the choice, in one or two sentences',
        '- "reasons": up to 3 reasons from the debate',
        '- "assumptions": up to 3 things that this takes for granted',
        '- "risks": up to 3 ways in which it could go wrong',
        '- "alternatives": up to 3 other courses, and when each would be better',
        '- "would_overturn": the one fact that the team can check and that, if true, would overturn the recommendation',
    ]
    task = [situation, "Write the verdict from what was argued, one sentence an item.", "Reply with a JSON object:"]
    return Prompt(state, state.classroom.moderator, state.seq, "\n".join([*task, *fields]))
