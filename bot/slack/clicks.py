"""Buttons, and the forms that Send back and Reject open."""

from bot.slack import blocks, forms
from bot.slack.api import Json
from bot.slack.buttons import Target
from bot.slack.workspace import Workspace
from orchestration import actions
from orchestration.errors import Refusal
from orchestration.events import Outcome, Person
from orchestration.session import Session

_CONTROLS = {"interrupt": actions.interrupt, "resume": actions.resume, "wrap_up": actions.wrap_up, "stop": actions.stop}
_FORMS = {"send_back": forms.send_back, "reject": forms.reject}
_OUTCOMES: dict[str, Outcome] = {"send_back": "sent_back", "reject": "rejected"}
ACTION_IDS = (*_CONTROLS, *_FORMS, "approve", "approve_other", "details", "extend", "replace", "keep_both")


async def on_click(workspace: Workspace, by: Person, body: Json) -> None:
    click = body["actions"][0]
    name, action_id = click["action_id"], f"click:{body['trigger_id']}"
    target = Target.parse((click.get("selected_option") or click)["value"])
    session = await _session(workspace, target, body["channel"]["id"])
    admin = await workspace.people.is_admin(by.id)
    if name in _CONTROLS:
        await _CONTROLS[name](session, by, action_id)
    elif name == "details":
        link = {"type": "link", "url": workspace.access.shared_link(session.id), "text": "Open the details"}
        told = blocks.message(
            [blocks.line(link, blocks.text(". This link is for you, is read-only, and works for an hour."))]
        )
        where: Json = {"channel": body["channel"]["id"], "user": by.id, "thread": None}
        workspace.later(
            workspace.api.whisper(told | {"unfurl_links": False}, response_url=body.get("response_url"), **where)
        )
    elif name == "extend":
        await actions.extend(session, by, admin=admin, action_id=action_id)
    elif name in ("replace", "keep_both"):
        assert session.state.rivals and target.option is not None
        earlier = await workspace.homeroom.sessions.get(session.state.rivals[target.option])
        await actions.reconcile(session, earlier, by, supersedes=name == "replace")
    elif name in _FORMS:
        # Checked now as well as at submission, so that nobody types a note in vain.
        actions.check_may_decide(session.state, by, target.request, admin=admin)
        form = _FORMS[name]({"target": str(target), "channel": body["channel"]["id"]})
        await workspace.api.call("views.open", trigger_id=body["trigger_id"], view=form)
    else:
        option = None if target.option is None else session.state.options()[target.option]
        await actions.decide(session, by, target.request, "approved", option=option, admin=admin, action_id=action_id)


async def on_decision_form(workspace: Workspace, by: Person, view: Json) -> None:
    values, carried = forms.submitted(view)
    target = Target.parse(carried["target"])
    session = await _session(workspace, target, carried["channel"])
    outcome, note = _OUTCOMES[view["callback_id"]], values.get(forms.TEXT, "")
    await actions.decide(
        session,
        by,
        target.request,
        outcome,
        note=note,
        admin=await workspace.people.is_admin(by.id),
        action_id=f"form:{view['id']}",
    )


async def _session(workspace: Workspace, target: Target, channel: str) -> Session:
    session = await workspace.homeroom.sessions.get(target.session)
    if session.state.start.channel != channel:
        raise Refusal("This button belongs to a session in another channel. Use it there.")
    return session
