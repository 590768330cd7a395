import pytest

from orchestration.text.novelty import says_something_new
from orchestration.text.options import listed_under_heading, match_option, named_in, without_reasons
from orchestration.text.words import is_chinese, names_in

DATABASES = ["Postgres", "DynamoDB"]


@pytest.mark.parametrize(
    ("position", "options", "meant"),
    [
        ("PostgreSQL", DATABASES, "Postgres"),
        ("use postgres", DATABASES, "Postgres"),
        ("Amazon Dynamo DB", DATABASES, "DynamoDB"),
        ("选择 PostgreSQL", DATABASES, "Postgres"),
        ("Postgres, because of joins", DATABASES, "Postgres"),
        ("Use Postgres because it has not lost a job", DATABASES, "Postgres"),
        ("Postgres because DynamoDB has no joins", DATABASES, "Postgres"),
        ("Use Postgres for its joins", DATABASES, "Postgres"),
        ("Not Postgres, because of its cost", DATABASES, None),
        ("Postgres because it has joins and types, and it has not lost a job", DATABASES, "Postgres"),
        ("Postgres because of joins, with DynamoDB for events", DATABASES, None),
        ("Postgres because it has joins and DynamoDB for events", DATABASES, None),
        ("Postgres (because it has joins) plus DynamoDB for events", DATABASES, None),
        ("Use Postgres for its ledger and DynamoDB for its events", DATABASES, None),
        ("Postgres, because of its cost, is not an option", DATABASES, None),
        ("Postgres, since it is costly, is out; go with DynamoDB", DATABASES, None),
        ("Decimal because it is exact and float for speed", ["Use Decimal", "Use float"], None),
        ("Postgres because it is familiar and secure for us", DATABASES, "Postgres"),
        ("Pay them for their time", ["Pay them", "Wait"], None),
        ("Postgres", ["PostgreSQL on RDS", "DynamoDB"], "PostgreSQL on RDS"),
        ("Data Analyst", ["Data_Analyst", "Critic"], "Data_Analyst"),
        ("plan a", ["Plan A", "Plan B"], "Plan A"),
        ("Use Go", ["Go", "Rust"], "Go"),
        ("采用自建方案", ["自建", "外包"], "自建"),
        ("Yes, ship on Friday", ["Yes", "No"], "Yes"),
        ("No, do not ship", ["Yes", "No"], "No"),
        ("Kitchen", ["(A) the attic", "(B) the kitchen"], "(B) the kitchen"),
        ("Option A", ["(A) the attic", "(B) the kitchen"], "(A) the attic"),
        ("(B)", ["a) Oslo", "b) Rome"], "b) Rome"),
        ("C", ["(A) C", "(B) Go", "(C) Rust"], None),
        ("(A) C", ["(A) C", "(B) Go", "(C) Rust"], "(A) C"),
        ("Kafka", ["Drop Kafka", "Do nothing"], None),
        ("Ship Friday", ["Ship after Friday", "Cancel"], None),
        ("Raise prices (5%)", ["Raise prices (20%)", "Hold"], None),
        ("Postgres (Aurora)", ["Postgres (self-hosted)", "DynamoDB"], None),
        ("Postgres, no way", DATABASES, None),
        ("Price +5%", ["Price -5%"], None),
        ("< 100ms", ["> 100ms"], None),
        ("$10", ["€10"], None),
        ("Not Postgres", DATABASES, None),
        ("Postgres, with DynamoDB for events", DATABASES, None),
        ("不自建", ["自建", "外包"], None),
        ("JavaScript", ["Java", "Go"], None),
        ("C++", ["C", "C#"], None),
        ("React Native", ["React", "Vue"], None),
        ("Postgres 16", ["Postgres 15", "MySQL"], None),
        ("Postgres", ["Postgres 15", "Postgres 16"], None),
        ("Move from Slack to Teams", ["Move from Teams to Slack", "Stay"], None),
        ("Plan A", ["A Plan for growth B", "Plan B"], None),
    ],
)
def test_a_position_matches_only_the_option_that_it_names(position, options, meant):
    assert match_option(position, options) == meant


@pytest.mark.parametrize(
    ("question", "offered"),
    [
        ("Why is it slow? Pick one.", ["Slow because caches are cold", "Slow because tests run", "Not slow"]),
        ("And now?", ["Slow because caches are cold", "Slow because tests run"]),
        ("What now?", ["It failed because the key expired", "It failed because the disk filled", "Unknown"]),
        ("What do we say?", ["We are late because of the supplier", "We are late because of a bug", "Nothing"]),
        ("Policy?", ["Refund orders cancelled because it rained", "Refund orders cancelled because of flu", "None"]),
        ("Storage?", ["Use Postgres for its ledger and DynamoDB for its events", "Use Postgres", "Use MySQL"]),
        ("Cancel?", ["Do not cancel just because it rains", "Cancel only because it rains", "Cancel"]),
        ("怎么回复客户？", ["延期是因为供应商", "延期是因为测试", "不要因为成本放弃迁移"]),
    ],
)
def test_options_that_differ_by_their_reasons_stay_whole(question, offered):
    assert without_reasons(offered, question) == offered


@pytest.mark.parametrize(
    ("question", "listed"),
    [
        ("Postgres or DynamoDB for our billing service?", DATABASES),
        ("计费服务用 Postgres 还是 DynamoDB？", DATABASES),
        ("Should we use Kafka, SQS, or NATS?", ["Kafka", "SQS", "NATS"]),
        ("Should we ship Friday or wait a week?", []),
        ("Ideas for a party in May or June?", []),
        ("Ship or not?", []),
        ("Ideas or suggestions for our offsite?", []),
        ("React or Vue for web, and Swift or Kotlin for mobile?", []),
    ],
)
def test_alternatives_are_taken_from_a_question_only_when_it_plainly_lists_them(question, listed):
    assert named_in(question) == listed


@pytest.mark.parametrize(
    ("question", "listed"),
    [
        ("Where?\nOptions:\n- Oslo\n- Rome", ["Oslo", "Rome"]),
        ("Where? *Choices:*\r\n\r\n1. Oslo\r\n2) Rome\r\nWe fly on Monday.", ["Oslo", "Rome"]),
        ("去哪里？\n选项：\n• 北京\n• 上海", ["北京", "上海"]),
        ("Where?\noptions:\n  a) Oslo\n  b) Rome", ["a) Oslo", "b) Rome"]),
        ("Where? Mind these:\n- cost\n- visas", []),
        ("Should we grant these stock options:\n- 100 to Ann\n- 50 to Bo", []),
        ("Where?\nOptions:\n- Oslo\n- Rome\nwhich is warm\n- Bern", []),
        ("Where?\nOptions:\n- Oslo\n- Rome\nWhen?\nOptions:\n- May\n- June", []),
        ("Where?\nOptions:\n- Oslo", []),
    ],
)
def test_a_list_is_the_ballot_only_under_its_heading(question, listed):
    assert listed_under_heading(question) == listed


EARLIER = [
    "Postgres handles 500 writes per second on one node. Backups are simple to restore.",
    "单机每秒可以处理五百次写入，备份恢复简单。",
]


@pytest.mark.parametrize(
    ("text", "new"),
    [
        ("Thanks, great point!", False),
        ("Nothing new.", False),
        ("I fully agree with Skeptic that Postgres is the best choice.", False),
        ("同意楼上，你说得很对", False),
        ("没有新的补充。", False),
        ("As I said, on one node Postgres handles 500 writes per second.", False),
        ("我认为单机每秒可以处理五百次写入，备份恢复简单。", False),
        ("Postgres handles 5000 writes per second on one node.", True),
        ("Backups are not simple to restore.", True),
        ("Backups aren’t simple to restore.", True),
        ("DynamoDB handles 500 writes per second on one node.", True),
        ("单机每秒可以处理五千次写入，备份恢复简单。", True),
        ("单机每秒不可以处理五百次写入，备份恢复简单。", True),
        ("Great point! But auditors will demand immutable history.", True),
        ("同意楼上，但是审计要求保留历史记录。", True),
    ],
)
def test_a_new_point_is_told_from_an_echo(text, new):
    assert says_something_new(text, EARLIER, ["Skeptic", *DATABASES]) is new


@pytest.mark.parametrize(
    ("said", "rebuttal"),
    [
        ("Postgres is cheaper than DynamoDB at scale", "DynamoDB is cheaper than Postgres at scale"),
        ("Sharding will increase monthly hosting cost", "Sharding will decrease monthly hosting cost"),
        ("分片以后每月托管成本会明显增加", "分片以后每月托管成本会明显减少"),
    ],
)
def test_a_rebuttal_in_the_same_words_is_no_echo(said, rebuttal):
    assert says_something_new(rebuttal, [said], DATABASES) and not says_something_new(said, [said], DATABASES)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("@devil’s advocate, why?", ["Devil's Advocate"]),
        ("请评论家说说", ["评论家"]),
        ("问一下Bo吧", ["Bo"]),
        ("Both are about robots", []),
        ("Senior Engineer?", ["Senior Engineer"]),
    ],
)
def test_agents_are_named_by_whole_names(text, named):
    assert names_in(text, ["Devil's Advocate", "评论家", "Bo", "Engineer", "Senior Engineer"]) == named


def test_the_language_is_that_of_the_sentence_not_of_its_terms():
    assert is_chinese("Postgres 还是 DynamoDB？")
    assert not is_chinese("Should we name the product 微信 in our launch?")
    assert not is_chinese("請求にはどちらを使うべきですか")
