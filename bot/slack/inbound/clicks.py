"""Buttons, and the forms that Send back and Reject open."""

from bot.slack.client.api import Json
from bot.slack.views import blocks, forms
from bot.slack.views.buttons import Target
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.log import positions
from orchestration.log.events import Compared, Person
from orchestration.people import actions
from orchestration.people.offers import ACTIONS, Attempt
from orchestration.sessions.session import Session

_FORMS = {"send_back": forms.send_back, "reject": forms.reject}
ACTION_IDS = (*ACTIONS, "approve_other", "details", "replace", "keep_both")


async def on_click(workspace: Workspace, by: Person, body: Json) -> None:
    click = body["actions"][0]
    name, action_id = click["action_id"], f"click:{body['trigger_id']}"
    target = Target.parse((click.get("selected_option") or click)["value"])
    session = await _session(workspace, target, body["channel"]["id"])
    admin = await workspace.people.is_admin(by.id)
    if name == "details":
        link = {"type": "link", "url": workspace.access.shared_link(session.id), "text": "Open the details"}
        told = blocks.message(
            [blocks.line(link, blocks.text(". This link is for you, is read-only, and works for an hour."))]
        )
        where: Json = {"channel": body["channel"]["id"], "user": by.id, "thread": None}
        workspace.later(
            workspace.api.whisper(told | {"unfurl_links": False}, response_url=body.get("response_url"), **where)
        )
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
    session = await _session(workspace, target, carried["channel"])
    name, note, action_id = view["callback_id"], values.get(forms.TEXT, ""), f"form:{view['id']}"
    await actions.act(session, name, by, admin=admin, request=target.request, note=note, action_id=action_id)


async def _session(workspace: Workspace, target: Target, channel: str) -> Session:
    session = await workspace.homeroom.sessions.get(target.session)
    if session.state.start.channel != channel:
        raise Refusal("This button belongs to a session in another channel. Use it there.")
    return session
