import re
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.app.config import load_config
from bot.app.settings import Settings
from orchestration.base.errors import Refusal

CLEAN = """\
classrooms:
  review:
    max_rounds: 3
    agents:
      - name: 张老师
        role: |
          Argues from cost.
          Always.
        avatar: ":teacher:"
"""


def load(content):
    Path("homeroom.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(Path("homeroom.yaml"))


def test_own_classrooms_join_the_built_in_ones():
    config = load(CLEAN)
    assert "decision" in config.classrooms and config.classrooms["review"].mode == "debate"
    assert config.classrooms["review"].agents[0].role == "Argues from cost.\nAlways."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(encoding):
    assert load(CLEAN.replace("\n", "\r\n").encode(encoding)) == load(CLEAN)


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "classrooms:\n  # later\nmodels:\n"])
def test_an_empty_config_is_no_config(content):
    assert load(content) == load_config(None)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("classrooms:\n  a:\n    agents:\n      - {name: A, role: Writes, briefly.}", "line 4: .*briefly.*comma"),
        ("classrooms:\n  decision:\n    max_ronuds:", "line 3: .*Did you mean “max_rounds”"),
        ("clasrooms:", "line 1: .*Did you mean “classrooms”"),
    ],
)
def test_an_unknown_key_with_no_value_is_refused(content, said):
    with pytest.raises(Refusal, match=said):
        load(content)


def test_a_known_key_with_no_value_is_absent():
    assert load(CLEAN + "        briefing:\n    order:\n") == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            CLEAN.replace("max_rounds", "max_round"),
            "line 3: classrooms.review.max_round: Unknown key. Did you mean “max_rounds”?",
        ),
        (CLEAN.replace("role", "rol"), "line 6: classrooms.review.agents[0].rol: Unknown key. Did you mean “role”?"),
        ("models:\n  a: {model: m, price: {inptu: 1}}", "models.a.price.inptu: Unknown key. Did you mean “input”?"),
        ("classroom: {}", "Did you mean “classrooms”?"),
        (CLEAN.replace("3", "51"), "max_rounds: The value should be less than or equal to 50."),
        (CLEAN.replace("max_rounds: 3", "approval: always"), "'never', 'final' or 'every_round'"),
        (CLEAN.replace("max_rounds: 3", "approvers: [ann]"), "approvers[0]: Give a Slack member ID"),
        (
            CLEAN.replace('":teacher:"', "🦉"),
            "line 9: classrooms.review.agents[0].avatar: Give the name of a Slack emoji",
        ),
        (CLEAN.replace('":teacher:"', ":teacher:"), "in quotes"),
        (CLEAN + "        model: defualt", "agents[0].model: There is no model “defualt” under `models`"),
        (CLEAN + "      - {name: moderator, role: x}", "Two members are named"),
        (
            CLEAN + "".join(f"      - {{name: a{n}, role: x}}\n" for n in range(12)),
            "There are 13 here; the limit is 12",
        ),
        (
            CLEAN + "default_classroom: reveiw",
            "line 10: default_classroom: There is no classroom “reveiw”. Did you mean “review”?",
        ),
        (CLEAN.replace("review", "my review"), "one word"),
        (CLEAN + "classrooms: {}", "duplicate key"),
        (CLEAN.replace("    max", "\tmax"), "not tabs"),
        ("models:\n  a: {model: m, api_key_env: sk-live-secret}", "put the key itself in .env"),
        ('models:\n  a: {model: "C:\\models\\x.gguf"}', "Windows path"),
        ("- just\n- a list", "Give `key: value` lines"),
        ("classrooms: {a: {agents: [Alice]}}", "from: name, role"),
        ("models: {a: {model: m, api_key: sk-live-secret}}", "Put it in .env"),
        (CLEAN.encode("gbk"), "Save it as UTF-8"),
        ("classrooms:\n  ? [a, [b]]\n  : x", "line 2: a key is one word"),
        ("models:\n  a: {{ model }}", "line 2: a key is one word"),
        ("\n\ndefault_classroom: 2027-13-45", "line 3: this value cannot be read"),
        ("\nadmins: !!int many", "line 2: this value cannot be read"),
        ("\n\nadmins: [\x07]", "line 3: it holds an invisible control character"),
        ("tools:\n  a:\n    url: https://a.example\n    oauth: {isuer: x}", "line 4: tools.a.oauth.isuer: Unknown key"),
        ("#" * 300_000, "limit of 256 KB"),
        ("a: " + "[" * 5000, "20 levels"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12)), "20,000 values"),
    ],
    ids=lambda value: "" if len(value) > 60 or isinstance(value, bytes) else None,
)
def test_an_error_names_the_file_the_key_and_the_fix(content, said):
    with pytest.raises(Refusal) as raised:
        load(content)
    assert str(raised.value).startswith("homeroom.yaml") and said in str(raised.value).splitlines()[0]
    assert "sk-live-secret" not in str(raised.value)


ODD_VALUES = [
    *(
        "[a]",
        "[[a]]",
        "{a: b}",
        "{[a]: b}",
        "{{a}}",
        "[{a: [b]}]",
        "[]",
        "{}",
        "~",
        "true",
        "-1",
        "1e999",
        ".nan",
        "''",
    ),
    *("9" * 5000, "2027-01-31", "2027-13-45", "0x", "0o9", "!x y", "!!set {a}", "!!omap [a]", "!!binary é", "!!bool x"),
    *("!!python/object:os.system x", "!!timestamp x", "*missing", "&loop [*loop]", "{<<: 3}", "{<<: {a: b}}", "="),
    *("? [a]", "- -", "|", "a: b: c", "\x00", '"\\ud800"', "\n---\n", "\n%YAML 9.9\n---\n", "chat", "pipeline"),
]
WHOLE = """\
default_classroom: mine
models:
  a: {model: m, base_url: "http://a.example/v1", price: {input: 1, output: 2}, extra: {k: v}, fallback: default}
tools:
  t: {url: "https://a.example", oauth: {issuer: "https://a.example", client_id: c}, headers_env: {A: B}, safe: [x]}
  u: {command: run it, env: {A: b}}
budgets: {month: {usd: 5}}
classrooms:
  brief: {mode: pipeline, approvers: [U1]}
  mine:
    mode: pipeline
    whiteboard: {amount: 3}
    moderator: {name: M}
    agents:
      - {name: A, role: r, output: {properties: {n: {type: number}}}, tools: [t.x], budget: {tokens: 9}}
      - {name: B, classroom: decision, after: [A]}
"""


@given(
    st.sampled_from(list(re.finditer(r"\{[^{}]*\}|\[[^\]]*\]|\w+", WHOLE)) + list(re.finditer(r"\w+", WHOLE))),
    st.sampled_from(ODD_VALUES),
)
@settings(max_examples=100)
def test_any_malformed_config_gets_a_message_with_its_line(spot, odd):
    try:
        load(WHOLE[: spot.start()] + odd + WHOLE[spot.end() :])
    except Refusal as refusal:
        assert re.match(r"homeroom\.yaml, line \d+: ", str(refusal))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (
            "mode: pipeline, order: in_turn",
            "mine.order: `order` belongs to `mode: debate` or `auto`, not to `mode: pipeline`",
        ),
        ("mode: pipeline, max_rounds: 3", "`max_rounds` belongs to `mode: debate`"),
        ("read_back: true", "`read_back` belongs to `mode: coordinator`, not to `mode: debate`"),
        ("mode: chat", "no such mode for a classroom"),
    ],
)
def test_a_key_of_another_mode_is_refused_with_the_mode_that_it_belongs_to(keys, said):
    with pytest.raises(Refusal, match=re.escape(said)):
        load(f"classrooms: {{mine: {{{keys}, agents: [{{name: A, role: r}}]}}}}")


def test_a_built_in_that_changes_its_mode_leaves_its_old_keys_behind():
    assert load("classrooms: {premortem: {mode: pipeline}}").classrooms["premortem"].mode == "pipeline"


def test_a_named_config_that_is_missing_is_an_error(monkeypatch):
    monkeypatch.setenv("HOMEROOM_CONFIG", "gone.yaml")
    with pytest.raises(Refusal, match=r"gone\.yaml cannot be read"):
        load_config(Settings.load().config_file)


def test_an_env_file_saved_on_windows_works_and_the_environment_wins(monkeypatch):
    Path(".env").write_bytes(
        'SLACK_BOT_TOKEN="xoxb-1" \r\nSLACK_APP_TOKEN=saved\r\nHOMEROOM_CONFIG=\r\n'.encode("utf-8-sig")
    )
    monkeypatch.setenv("SLACK_APP_TOKEN", "set")
    settings = Settings.load()
    assert (settings.slack_bot_token, settings.slack_app_token, settings.config_file) == ("xoxb-1", "set", None)


def test_the_examples_that_init_writes_work_once_uncommented():
    written = (files("bot.cli") / "example_config.yaml").read_text(encoding="utf-8")
    assert load(written) == load_config(None)
    assert "hiring" in load(re.sub(r"(?m)^# ", "", written.split("\n\n", 1)[1])).classrooms


def test_every_example_in_the_manual_loads():
    docs = (Path(__file__).parents[3] / "docs").glob("*.md")
    examples = [
        found for page in docs for found in re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    assert examples and all(load(example) != load_config(None) for example in examples)


def test_a_built_in_can_be_adjusted_without_rewriting_its_agents():
    adjusted = load("classrooms: {premortem: {approvers: [U1]}}").classrooms["premortem"]
    assert adjusted == load_config(None).classrooms["premortem"].model_copy(update={"approvers": ("U1",)})


@pytest.mark.parametrize(
    ("classroom", "fault"),
    [
        ("mode: pipeline, agents: [{name: A, role: r, after: [B]}, {name: B, role: r, after: [A]}]", "A → B → A"),
        ("mode: pipeline, agents: [{name: Facts, role: r}, {name: B, role: r, after: [Fact]}]", "Did you mean “Facts”"),
        ("agents: [{name: A, role: r, after: []}]", "belongs to `mode: pipeline`"),
        ("mode: review, agents: [{name: A, role: r}]", "at least one reviewer"),
        ("mode: pipeline, agents: [{name: A, role: r, output: {type: nothing}}]", "no JSON schema"),
        ("agents: [{name: A, classroom: decision, briefing: b}]", "takes no `briefing`"),
    ],
)
def test_a_classroom_that_could_not_run_is_refused(folder, classroom, fault):
    (folder / "c.yaml").write_text(f"classrooms:\n  mine: {{{classroom}}}\n", encoding="utf-8")
    with pytest.raises(Refusal, match=f"line 2.*{fault}"):
        load_config(folder / "c.yaml")
