"""Voting, approving with terms, dissenting, looking back and reopening: their clicks and their forms."""

from functools import partial

from bot.app import reopening
from bot.narration.owning import TURNED_OUT
from bot.slack.client.api import Json
from bot.slack.inbound.launch import checked_files
from bot.slack.outbound import sources
from bot.slack.views import blocks, forms
from bot.slack.views import owning as views
from bot.slack.views.buttons import MORE, Target
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.log import positions
from orchestration.log.events import Person
from orchestration.people import actions, owning
from orchestration.people.offers import ACTIONS, Attempt
from orchestration.text.language import tr

ACTION_IDS = (MORE, views.REASON, rf"{views.VOTE}_\d+", rf"{views.LOOK_BACK}_\d+")
FORMS = ("terms", "dissent", "reopen", views.REASON, views.LOOK_BACK)


async def on_click(workspace: Workspace, by: Person, body: Json) -> None:
    """Each is checked before its form opens, so that nobody types in vain."""
    click, channel = body["actions"][0], body["channel"]["id"]
    name, value = click["action_id"].rstrip("_0123456789"), (click.get("selected_option") or click)["value"]
    if name == MORE:
        name, value = value.split("/")
    target, admin = Target.parse(value), await workspace.people.is_admin(by.id)
    session = await workspace.session_in(channel, target.session)
    state, carried = session.state, {"target": str(target), "channel": channel}
    match name:
        case views.VOTE:
            assert target.option is not None
            await owning.cast(session, by, target.request, target.option, None, f"click:{body['trigger_id']}")
            _confirm(
                workspace, by, body, owning.check_vote(state, target.request).opened.payload.options[target.option]
            )
            return
        case views.REASON:
            form = views.vote_form(owning.check_vote(state, target.request), by.id, carried)
        case views.LOOK_BACK:
            owning.check_look_back(state, by, admin=admin)
            form = views.look_back_form(target.option or 0, carried)
        case "terms":
            ACTIONS["approve"].check(state, Attempt(by, admin, target.request))
            form = views.terms_form(state, by.id, carried)
        case "dissent":
            owning.check_dissent(state)
            form = views.dissent_form(state, by.id, carried)
        case _:
            await workspace.homeroom.database.read(partial(owning.check_reopen, session_id=state.id))
            form = views.reopen_form(carried, takes_files=workspace.identity.has("files:read"))
    await workspace.api.call("views.open", trigger_id=body["trigger_id"], view=form)


async def on_form(workspace: Workspace, by: Person, view: Json) -> Json | None:
    values, carried = forms.submitted(view)
    target, admin = Target.parse(carried["target"]), await workspace.people.is_admin(by.id)
    session = await workspace.session_in(carried["channel"], target.session)
    text, action_id = values.get(forms.TEXT, ""), f"form:{view['id']}"
    match view["callback_id"]:
        case views.REASON:
            await owning.cast(session, by, target.request, int(values["option"]), text, action_id)
        case views.LOOK_BACK:
            turned_out = next(each for each in TURNED_OUT if each == values["turned_out"])
            await owning.look_back(session, by, turned_out, text, admin=admin, action_id=action_id)
        case "terms":
            try:
                owner = await workspace.people.authorize(values["owner"]) if "owner" in values else None
            except Refusal:
                return forms.error_at("owner", tr("The owner must be someone who may use Homeroom here."))
            try:
                terms = owning.terms(text, owner, values.get("date", ""), (await workspace.people.zone(by.id)).key)
            except Refusal as refusal:
                return forms.error_at("date", str(refusal))
            option = positions.options(session.state)[int(values["option"])] if "option" in values else None
            await actions.act(
                session,
                "approve",
                by,
                admin=admin,
                request=target.request,
                option=option,
                terms=terms,
                action_id=action_id,
            )
        case "dissent":
            await owning.dissent(session, by, text, action_id)
        case _:
            files = [*checked_files(view), *sources.linked_in(workspace, text)]
            await reopening.reopen(workspace.homeroom, session.state, by, text, files, action_id)
    return None


def _confirm(workspace: Workspace, by: Person, body: Json, option: str) -> None:
    """Nothing in the thread shows a vote."""
    told = blocks.notice(tr("Your vote is for {option}. Only you see it until the vote closes.", option=option))
    where = {"channel": body["channel"]["id"], "thread": body.get("container", {}).get("thread_ts")}
    workspace.later(workspace.api.whisper(told, response_url=body.get("response_url"), user=by.id, **where))
