import json

import pytest

from orchestration.base.errors import Refusal
from orchestration.base.statistics import interval, paired_difference
from orchestration.evaluation.cases import Case, read_cases
from orchestration.evaluation.scoring import is_right, plurality
from tests.fakes.loopback import until
from tests.fakes.model import ballot, error, turn


@pytest.mark.parametrize(
    ("said", "known", "right"),
    [
        ("She makes 9 * 2 = $1,800.00.", "1,800", True),
        ("答案是１８个", "18", True),
        ("-18", "18", False),
        ("180", "18", False),
        ("**(b)** The quail", "(B)", True),
        ("B", "(B)", True),
        ("[B]", "(B)", True),
        ("A quail", "(A)", False),
        ("(A) or (B)", "(A)", False),
        ("The Gardener.", "the gardener", True),
    ],
)
def test_eval_reads_answers_as_they_come(said, known, right):
    assert is_right(plurality([said], Case("Which?", known)), Case("Which?", known)) == right


def test_the_intervals():
    assert interval(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert paired_difference([True] * 10, [True] * 10) == pytest.approx((0, -0.231, 0.231), abs=0.001)


@pytest.mark.parametrize(
    "saved",
    [
        'question,answer\n"Tea, or 茶?",1\n',
        'Our quiz,\n\n"answer","question"\n1,"Tea, or 茶?"\n',
        "\ufeffQuestion; Answer\r\nTea, or 茶?;1\r\n;\r\n",
        '\n{"input": "Tea, or 茶?", "target": 1}\r\n\r\n',
    ],
)
def test_files_as_people_save_them(saved):
    assert read_cases("q", saved.encode()) == [Case("Tea, or 茶?", "1")]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"question,answer\nTea, or not?,1\n", "line 2: it has more cells"),
        (b'{"question": "Tea?", "answer": 0}\n{"question": "Tea?"}', "line 2: there is no `answer`"),
        (b"question;answer\nHow much?;3,5\n", "line 2: the answer “3,5” could be a decimal or a list"),
        (b"Tea?,1\n", "no header line"),
        (b'{\n"question": "Tea?"}', "one whole object on each line"),
        (b"question,answer\ncaf\xe9,1", "UTF-8"),
        (b"question,answer\n", "no questions"),
    ],
)
def test_a_bad_file_names_its_line(saved, cause):
    with pytest.raises(Refusal, match=cause):
        read_cases("q", saved)


async def test_eval_compares_four_ways_and_resumes(cli, model, configure, folder):
    rows = [{"question": "First?", "answer": 4, "briefings": ["", "It is even"]}, {"question": "Second?", "answer": 5}]
    (folder / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    configure(models={"default": {"max_in_flight": 3}})  # One question at a time.
    down = True

    def script(call):
        if down and "Second?" in call.prompt:
            return error(404)
        if call.kind in ("solution", "ballot"):
            return ballot("$4" if "It is even" in call.prompt else "5")
        return turn(f"It took {call.round}00 steps.", "5", share=[1]) if call.kind == "turn" else None

    model.script = script
    code, _, err = await cli("eval", "q.jsonl", "--classroom", "test")
    assert code == 2 and "1 of 2: The answer is “4”. One agent said “5”. A vote with as many calls said “5”.\n" in err
    assert {call.agent for call in model.of("turn", round=1) if "It is even" in call.prompt} == {"Bo"}
    down, model.calls = False, []
    summary = json.loads((await cli("eval", "q.jsonl", "--classroom", "test", "--json"))[1])
    assert not any("First?" in call.prompt for call in model.calls)
    assert [arm["accuracy"] for arm in summary["arms"].values()] == [0.5, 0.5, 1, 1]
    assert (summary["turned_right"], summary["turned_wrong"]) == (1, 0)
    # The call that failed earns the vote nothing.
    assert summary["arms"]["vote"]["usage"]["calls"] == summary["arms"]["classroom"]["usage"]["calls"] - 1
    assert "no clear difference" in (await cli("eval", "q.jsonl"))[1]


@pytest.mark.parametrize(
    ("said", "right"),
    [("The attic.", True), ("A", True), ("(A) the attic", True), ("cellar", False), ("the", False), ("", False)],
)
def test_an_option_given_in_words_counts_as_its_letter(said, right):
    case = Case("Where?\nOptions:\n(A) the attic\n(B) the cellar", "(A)")
    assert is_right(plurality([said], case), case) == right


def test_a_briefing_keeps_its_agent_whatever_is_blank_or_out_of_order():
    saved = "question,answer,briefing_3,briefing_1,briefing_2\nTea?,Sums.#### 1,Third,,Second\n"
    assert read_cases("q", saved.encode()) == [Case("Tea?", "1", ["", "Second", "Third"])]


def test_a_briefing_column_without_a_number_is_refused_by_name():
    with pytest.raises(Refusal, match="briefing ada"):
        read_cases("q", b"question,answer,briefing_ada\nTea?,1,First\n")


async def test_calls_cut_off_by_another_questions_failure_do_not_count_against_the_classroom(
    cli, model, configure, folder
):
    (folder / "q.csv").write_text("question,answer\nFirst?,Postgres\nSecond?,Postgres\n")
    release = model.hold(lambda call: call.kind == "turn")

    async def fail_second(call):
        if "Second?" in call.prompt:
            await until(lambda: model.of("turn"))
            return error(404)
        return None

    model.script = fail_second
    assert (await cli("eval", "q.csv"))[0] == 2
    model.script = lambda call: None
    release.set()
    arms = json.loads((await cli("eval", "q.csv", "--json"))[1])["arms"]
    assert arms["classroom"]["usage"]["unconfirmed_tokens"] == 0


async def test_questions_run_side_by_side_and_each_pays_for_its_own_calls(cli, model, configure, folder):
    (folder / "q.csv").write_text("question,answer\nFirst?,Postgres\nSecond?,Postgres\n")

    async def script(call):
        if call.kind == "solution":
            await until(lambda: len({"First?" in each.prompt for each in model.of("solution")}) == 2)
            return ballot("Postgres")
        return None

    model.script = script
    arms = json.loads((await cli("eval", "q.csv", "--json"))[1])["arms"]
    assert [arm["usage"]["calls"] for arm in arms.values()] == [2, 22, 2, 22]
