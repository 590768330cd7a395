import pytest

from orchestration.text import answers, figures, options


@pytest.mark.parametrize(
    "alike",
    [
        ["$8,000", "8000", "8,000 dollars", "8000.00", "$8k"],
        ["Postgres", "use PostgreSQL"],
        ["20 cups", "20"],
        ["None", "none", "Neither", "None of the above"],
        ["1/2", "0.5"],
        ["3", "Three"],
        ["$408", "$408 (12 x $34)"],
    ],
)
def test_one_answer_in_several_wordings_is_one_vote(alike):
    assert list(answers.count(alike).values()) == [alike]


@pytest.mark.parametrize(
    "apart",
    [
        ["70,000", "70"],
        ["Apache Cassandra", "AWS Cassandra"],
        ["60 minutes", "60 hours"],
        ["-5", "5"],
        ["$5", "€5"],
        ["3,5", "35"],
        ["One database", "One queue"],
        ["None", "0"],
        ["Postgres with pool=10", "MySQL with pool=10"],
    ],
)
def test_two_answers_stay_two(apart):
    assert list(answers.count(apart)) == apart
    assert list(answers.count(apart[1:], options=apart[:1])) == apart[1:]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("One answer: 3. No.\n**Answer:** 4.", "4"),
        ("So it is $\\boxed{18}$", "18"),
        ("答案：甲方案", "甲方案"),
        ("Answer: The best option is Rome", "Rome"),
        ("**Answer:**\n$$\n18\n$$", "18"),
        ("Final Answer:\nThe best option is:\nPostgres", "Postgres"),
        ("It is safest. So, the answer is Site C.", "Site C"),
        ("Answer:\n$$", None),
        ("It depends.", None),
        ("Answer: Yes, it is.", "Yes"),
        ("Answer: Yes, but later", "Yes, but later"),
    ],
)
def test_a_ballot_is_read_from_its_last_line(reply, answer):
    assert answers.last_line(reply) == answer


def test_a_figure_in_no_evidence_is_an_estimate():
    said = "With Postgres 16, errors fall by 30% and it costs $8k [12]."
    assert figures.unfounded(said, ["The quote was 8,000 dollars."]) == ["30%"]


@pytest.mark.parametrize(
    ("question", "is_a_choice"),
    [
        ("Lunch for eight: order pizza or go out?", True),
        ("What should we cook or order?", False),
        ("Ideas or tips?", False),
    ],
)
def test_an_either_or_question_is_a_choice(question, is_a_choice):
    assert options.is_either_or(question) == is_a_choice


def test_an_option_goes_by_the_words_that_tell_it_apart():
    listed = ["Build billing on Postgres", "Build billing on DynamoDB"]
    assert list(answers.count(["DynamoDB", "DynamoDB", "Build billing"], listed)) == [listed[1], "Build billing"]


@pytest.mark.parametrize(
    "apart",
    [
        ["x=1, y=2", "x=7, y=2"],
        ["It takes 5 hours", "It takes 5 minutes"],
        ["at least 5", "at most 5"],
        [">= 5", "<= 5"],
        ["5M", "5"],
        ["2π", "2"],
    ],
)
def test_a_shared_figure_does_not_make_two_answers_one(apart):
    assert list(answers.count(apart, a_figure=True)) == apart


def test_an_option_does_not_join_two_answers_that_differ():
    assert len(answers.count(["AWS Cassandra", "Apache Cassandra"], ["Cassandra", "Postgres"])) == 2


@pytest.mark.parametrize(
    ("said", "option"),
    [
        ("Postgres, not DynamoDB", "Postgres"),
        ("DynamoDB over Postgres", "DynamoDB"),
        ("Postgres (DynamoDB is overkill)", "Postgres"),
        ("Postgres (DynamoDB is for events)", None),
        ("Redis, not DynamoDB", None),
    ],
)
def test_to_reject_the_other_option_is_no_third_way(said, option):
    assert options.match_option(said, ["Postgres", "DynamoDB"]) == option


@pytest.mark.parametrize(
    ("question", "said", "plain"),
    [
        ("Bo is older than Cy. Who is youngest?", "Cy is the youngest", "Cy"),
        ("Bo is older than Cy. Who is youngest?", "Cy is not youngest", None),
        ("Is Cy older than Bo?", "Cy is older than Bo", None),
        ("What do 12 seats cost?", "$408 for 12 seats", "$408"),
        ("Which store for sessions and for queues?", "Redis for queues", None),
    ],
)
def test_an_answer_may_repeat_the_question(question, said, plain):
    assert answers.without_echo(said, question) == (plain or said)


@pytest.mark.parametrize(
    ("said", "place"),
    [
        ("GKE", 0),
        ("Cloud Run** is the best option, as it scales", 1),
        ("Cloud Run provides the best balance", 1),
        ("Cloud Run is the most expensive", None),
        ("Cloud Run has been ruled out", None),
    ],
)
def test_an_option_goes_by_its_initials_or_with_praise(said, place):
    listed = ["Google Kubernetes Engine", "Cloud Run"]
    assert options.match_option(said, listed) == (None if place is None else listed[place])


def test_none_is_zero_where_a_figure_is_asked_for():
    assert len(answers.count(["None", "0", "Zero"], a_figure=True)) == 1
