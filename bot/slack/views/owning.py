"""The buttons and forms with which a team votes, adds terms, dissents, looks back and reopens."""

from bot.narration.owning import TURNED_OUT
from bot.slack.client.api import Json
from bot.slack.views import blocks, forms
from bot.slack.views.buttons import Target
from orchestration.base import limits
from orchestration.log import positions, team
from orchestration.log.events import Terms
from orchestration.log.state import State
from orchestration.people.owning import REMARK_CHARACTERS
from orchestration.text.language import tr

# Slack wants the buttons of a row to differ, so these are followed by a number.
VOTE, LOOK_BACK = "vote", "look_back"
REASON = "vote_reason"


def vote_buttons(state: State) -> Json:
    asked = team.vote(state)
    assert asked
    choices = [
        blocks.button(
            f"{VOTE}_{index}", tr("Vote: {option}", option=option), str(Target(state.id, asked.opened.seq, index))
        )
        for index, option in enumerate(asked.opened.payload.options)
    ]
    return blocks.actions(
        *choices, blocks.button(REASON, tr("Vote with a reason"), str(Target(state.id, asked.opened.seq)))
    )


def look_back_buttons(state: State) -> Json:
    labels = enumerate(TURNED_OUT.values())
    return blocks.actions(
        *(blocks.button(f"{LOOK_BACK}_{n}", tr(label), str(Target(state.id, 0, n))) for n, label in labels)
    )


def vote_form(asked: team.TeamVote, user: str, carried: Json) -> Json:
    own, options = asked.votes.get(user), asked.opened.payload.options
    fields = [
        forms.field("option", tr("Your vote"), _options(options, own.option if own else None)),
        _remark(tr("Reason"), own.reason if own else ""),
    ]
    return forms.modal(REASON, tr("Your vote"), tr("Vote"), fields, carried)


def terms_form(state: State, user: str, carried: Json) -> Json:
    """A second approval replaces that person's first, so it starts from that one."""
    assert state.verdict
    options, own = positions.options(state), team.endorsements(state, state.approvals.request).get(user)
    given = own.terms if own and own.terms else Terms()
    owner = {"initial_user": given.owner.id} if given.owner else {}
    day = {"initial_date": given.look_back_on.isoformat()} if given.look_back_on else {}
    fields = [forms.field("option", tr("Option"), _options(options, (own or state.verdict).option))] if options else []
    fields += [
        _remark(tr("Conditions"), given.conditions),
        forms.field("owner", tr("Owner"), {"type": "users_select"} | owner, optional=True),
        forms.field("date", tr("Look at it again on"), {"type": "datepicker"} | day, optional=True),
        blocks.context(tr("On that day the owner, or else you, is asked how it turned out.")),
    ]
    return forms.modal("terms", tr("Approve"), tr("Approve"), fields, carried)


def dissent_form(state: State, user: str, carried: Json) -> Json:
    own = team.dissent_of(state, user)
    hint = blocks.context(tr("It stands beside the decision, under your name. Empty it to withdraw it."))
    return forms.modal("dissent", tr("Dissent"), tr("Save"), [_remark(tr("Your dissent"), own), hint], carried)


def look_back_form(chosen: int, carried: Json) -> Json:
    menu = forms.menu({name: tr(label) for name, label in TURNED_OUT.items()}, [*TURNED_OUT][chosen])
    fields = [
        forms.field("turned_out", tr("How it turned out"), menu),
        _remark(tr("What the next debate should know"), ""),
    ]
    return forms.modal(LOOK_BACK, tr("Looking back"), tr("Save"), fields, carried)


def reopen_form(carried: Json, *, takes_files: bool) -> Json:
    fields = [forms.field(forms.TEXT, tr("What is new?"), forms.text_area(tr("The agents are given it as evidence.")))]
    files = {"type": "file_input", "max_files": limits.FILES - 1}
    fields += [forms.field(forms.FILES, tr("Files"), files, optional=True)] if takes_files else []
    hint = blocks.context(
        tr("A new session takes the question up again. If it is approved, it supersedes this decision.")
    )
    return forms.modal("reopen", tr("Reopen"), tr("Reopen"), [*fields, hint], carried)


def _options(options: list[str], chosen: str | None) -> Json:
    labels = {str(index): option for index, option in enumerate(options[: blocks.MOST_OPTIONS])}
    return forms.menu(labels, str(options.index(chosen)) if chosen in options else None)


def _remark(label: str, initial: str) -> Json:
    area = forms.text_area(label, initial) | {"max_length": REMARK_CHARACTERS}
    return forms.field(forms.TEXT, label, area, optional=True)
