"""Buttons, and the forms that Send back and Reject open."""

from bot.slack.client.api import Json
from bot.slack.inbound import asides, commands, reading_back, replies
from bot.slack.inbound.commands import ASK_ANYWAY
from bot.slack.views import forms
from bot.slack.views.buttons import Target
from bot.slack.workspace import Workspace
from orchestration.log import positions
from orchestration.log.events import Compared, Person
from orchestration.people import actions
from orchestration.people.offers import ACTIONS, Attempt

_FORMS = {"send_back": forms.send_back, "reject": forms.reject}
ACTION_IDS = (*ACTIONS, "approve_other", "details", "replace", "keep_both", asides.UNDO, ASK_ANYWAY)


async def on_click(workspace: Workspace, by: Person, body: Json) -> None:
    click = body["actions"][0]
    name, action_id = click["action_id"], f"click:{body['trigger_id']}"
    if name == ASK_ANYWAY:
        await commands.on_ask_anyway(workspace, by, body)
        return
    if name == asides.UNDO:
        session_id, ts = click["value"].split(":")
        await replies.send_aside(workspace, by, await workspace.session_in(body["channel"]["id"], session_id), ts)
        return
    target = Target.parse((click.get("selected_option") or click)["value"])
    session = await workspace.session_in(body["channel"]["id"], target.session)
    admin = await workspace.people.is_admin(by.id)
    if name == "details":
        await reading_back.open_details(workspace, session, body["trigger_id"])
    elif name in ("replace", "keep_both"):
        compared = session.state.last(Compared)
        assert compared and target.option is not None
        earlier = await workspace.homeroom.sessions.get(compared.rivals[target.option])
        await actions.reconcile(session, earlier, by, supersedes=name == "replace")
    elif name in _FORMS:
        # Checked now as well as at submission, so that nobody types a note in vain.
        ACTIONS[name].check(session.state, Attempt(by, admin, target.request))
        form = _FORMS[name]({"target": str(target), "channel": body["channel"]["id"]})
        await workspace.api.call("views.open", trigger_id=body["trigger_id"], view=form)
    else:
        option = None if target.option is None else positions.options(session.state)[target.option]
        name = name.removesuffix("_other")
        await actions.act(session, name, by, admin=admin, request=target.request, option=option, action_id=action_id)


async def on_decision_form(workspace: Workspace, by: Person, view: Json) -> None:
    values, carried = forms.submitted(view)
    target, admin = Target.parse(carried["target"]), await workspace.people.is_admin(by.id)
    session = await workspace.session_in(carried["channel"], target.session)
    name, note, action_id = view["callback_id"], values.get(forms.TEXT, ""), f"form:{view['id']}"
    await actions.act(session, name, by, admin=admin, request=target.request, note=note, action_id=action_id)
