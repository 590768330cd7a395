"""A save changes only what the person changed, and names whatever else must go."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from bot.app import classroom_fields
from bot.app.classroom_fields import FieldRefusal, edited
from bot.slack.views import classroom_forms
from bot.web.pages.rendering import TEMPLATES
from orchestration.modes.registry import as_written, define
from tests.conftest import AGENTS
from tests.fakes import block_kit
from tests.fakes.slack import FakeSlack

LETTERS = "ab 张é,:#-\"'<&>{}\n"
TEXT = st.text(LETTERS, min_size=1, max_size=12).filter(str.strip)
SCHEMAS = st.sampled_from(
    [{"type": "object"}, {"type": "object", "properties": {"n": {"const": None}}, "description": "x" * 4000}]
)


@st.composite
def classrooms(draw):
    mode = draw(st.sampled_from(["debate", "pipeline", "coordinator", "review"]))
    names = draw(st.lists(TEXT.map(lambda text: " ".join(text.split())), min_size=2, max_size=12, unique=True))
    common = {"avatar": st.just(":owl:"), "model": st.just("big"), "briefing": TEXT, "temperature": st.floats(0, 2)}
    common |= {
        "tools": st.just(["python", "git.log"]),
        "memory": st.just({"strategy": "window"}),
        "budget": st.just({"usd": 0.1}),
    }
    agents = []
    for slot, name in enumerate(names):
        earlier = st.lists(st.sampled_from(names[:slot]), unique=True, max_size=3) if slot else st.just([])
        own = {
            "debate": {"can_interrupt": st.booleans(), "subscribe": st.fixed_dictionaries({"senders": earlier})},
            "pipeline": {"after": earlier, "approval": st.booleans(), "output": SCHEMAS},
            "coordinator": {"skills": st.lists(TEXT, max_size=3)},
        }.get(mode, {})
        agents.append(draw(st.fixed_dictionaries({"name": st.just(name), "role": TEXT}, optional=common | own)))
    keys = {"description": TEXT, "instructions": TEXT, "approval": st.just("never"), "approvers": st.just(["UB", "UA"])}
    keys |= {
        "quorum": st.just(2),
        "budget": st.just({"usd": 2}),
        "whiteboard": st.just({}),
        "moderator": st.just({"name": "M"}),
    }
    keys |= {"parallel": st.just(False)} if mode == "pipeline" else {"max_rounds": st.integers(1, 9)}
    return as_written(
        define(draw(st.fixed_dictionaries({"mode": st.just(mode), "agents": st.just(agents)}, optional=keys)))
    )


class Browser(HTMLParser):
    """What a browser submits of a form."""

    def __init__(self, html):
        super().__init__()
        self.sent, self._open = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "input" and (has.get("type") != "checkbox" or "checked" in has):
            self.sent.setdefault(has["name"], []).append(has["value"].replace("\n", ""))
        elif tag in ("textarea", "select"):
            self._open = has["name"]
            self.sent[self._open] = [""] * (tag == "textarea")
        elif tag == "option" and ("selected" in has or not self.sent[self._open]):
            self.sent[self._open] = [has["value"]]

    def handle_data(self, data):
        if self._open and self.lasttag == "textarea":
            self.sent[self._open][0] += data.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._open = None if tag in ("textarea", "select") else self._open


def through_the_web(definition):
    values = classroom_fields.shown(definition) | {"name": "n", "base": "n", "version": "1"}
    about = {"slots": range(12), "tools": {}, "unavailable": [], "models": ["default"], "problem": "", "edit": None}
    html = TEMPLATES.get_template("classroom.html").render(
        values=values, choices=classroom_fields, shared=False, path="", seal="", **about
    )
    return {field: ", ".join(texts) for field, texts in Browser(html).sent.items()}


def through_slack(definition, admin=True):
    view = classroom_forms.editor(definition, {"name": "n", "version": 1}, "Editing.", admin=admin)
    assert not block_kit.problem(view["blocks"], 100)
    return classroom_forms.typed(FakeSlack()._form_payload("view_submission", "UANN", view, {})["view"], admin=admin)


FORMS = [through_the_web, through_slack, lambda definition: through_slack(definition, admin=False)]


@settings(max_examples=60, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(classrooms(), st.data())
def test_a_save_changes_only_what_was_changed(definition, data):
    slot = data.draw(st.integers(0, len(definition["agents"]) - 1))
    agents = [agent | {"role": "New."} if at == slot else agent for at, agent in enumerate(definition["agents"])]
    for form in FORMS:
        sent = form(definition)
        for typed, expected in (({}, definition), ({f"{slot}.role": "New."}, definition | {"agents": agents})):
            edit = edited(definition, sent | typed)
            assert as_written(define(edit.definition)) == expected and not edit.losses


@settings(max_examples=60, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(classrooms(), st.sampled_from([{"mode": "debate"}, {"mode": "pipeline"}, {"0.name": "", "0.role": ""}]))
def test_whatever_goes_is_named(definition, typed):
    assume("mode" in typed or len(definition["agents"]) > 2)  # Or too few are left, and the save is refused.
    edit = edited(definition, through_the_web(definition) | typed)
    after, named = as_written(define(edit.definition)), " ".join(edit.losses)
    kept = {agent["name"]: agent for agent in after["agents"]}
    gone = [key for key in definition if key not in after and key != "mode"]
    gone += [
        key
        for agent in definition["agents"]
        for key in agent
        if key not in kept.get(agent["name"], ("name", "role", "avatar"))
    ]
    assert all(re.search(key, named) for key in gone)


PIPELINE = {
    "mode": "pipeline",
    "agents": [AGENTS[0], AGENTS[1] | {"after": [], "approval": True}, AGENTS[2] | {"after": ["Ada", "Bo"]}],
}


def test_a_replaced_agents_place_keeps_its_order_and_approval():
    edit = edited(PIPELINE, {"1.name": "Di"})
    assert edit.definition["agents"][1:] == [
        PIPELINE["agents"][1] | {"name": "Di"},
        AGENTS[2] | {"after": ["Ada", "Di"]},
    ]
    assert not edit.losses


def test_swapped_agents_take_their_settings_along_and_the_places_keep_their_order():
    base = PIPELINE | {"agents": [AGENTS[0] | {"briefing": "Secret"}, *PIPELINE["agents"][1:]]}
    edit = edited(base, through_the_web(base) | {"0.name": "Bo", "1.name": "Ada"})
    first, second = AGENTS[1] | {"approval": True}, AGENTS[0] | {"briefing": "Secret", "after": []}
    assert edit.definition["agents"] == [first, second, AGENTS[2] | {"after": ["Bo", "Ada"]}] and len(edit.losses) == 2


def test_a_dotted_key_belongs_to_the_field_that_it_was_typed_in():
    assert classroom_fields.field_at(FieldRefusal("Unknown key.", "budget.usd"), [0]) == "more"


def test_a_stage_that_followed_a_removed_one_takes_its_place():
    base = {"mode": "pipeline", "agents": [*PIPELINE["agents"][:2], AGENTS[2]]}
    edit = edited(base, {"1.name": "", "1.role": ""})
    assert edit.definition["agents"] == [AGENTS[0], AGENTS[2] | {"after": []}]
    assert edit.losses == [
        "The agent Bo is removed, with its `after`, `approval`.",
        "Cy waited for Bo, and will wait for nobody.",
    ]


@pytest.mark.parametrize(
    "typed", [{"more": "a: [b"}, {"0.more": "role: Twice"}, {"more": "words"}, {"1.output": "{type"}]
)
def test_a_field_that_cannot_be_read_is_named(typed):
    with pytest.raises(FieldRefusal) as refused:
        edited(PIPELINE, typed)
    assert [classroom_fields.field_at(refused.value, [])] == [*typed]
