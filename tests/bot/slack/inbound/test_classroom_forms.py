from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import controls, nodes, words
from tests.fakes.loopback import until

pytestmark = only("socket")


async def classrooms(bot):
    return (await bot.homeroom.directory()).classrooms


async def test_a_classroom_is_drafted_saved_used_changed_and_deleted(bot, slack, model):
    await bot.start()
    await slack.command("new")
    await slack.submit(text="Checks launch plans", mode="review")
    await until(lambda: "A model drafted" in words(slack.views[-1]))
    assert "already a classroom" in (await slack.submit(name="Decision"))["name"]
    assert "required" in (await slack.submit(name="launch", **{"2.name": "Third"}))["2.role"]
    assert "Slack emoji" in (await slack.submit(name="launch", **{"1.avatar": "a b"}))["1.avatar"]
    await slack.press("Add an agent")
    assert await slack.submit(name="launch", **{"3.name": "评论家", "3.role": "Nitpicks."}) is None
    await bot.start()
    await slack.command("use launch")
    await bot.decide("Announce it")
    assert {call.agent for call in model.of("review")} == {"Support", "评论家"}

    await slack.command("edit launch")
    stale = slack.views[-1]
    await slack.command("edit Launch", user="UADMIN")
    assert "Only whoever made" in (await slack.submit(user="UBEN"))["text"]
    without_law = {"mode": "debate", "0.name": "", "0.role": ""}
    await slack.submit(user="UADMIN", **without_law)
    assert "The agent Law is removed" in words(slack.views[-1]) and (await classrooms(bot))["launch"].mode == "review"
    assert await slack.submit(user="UADMIN", **without_law) is None
    assert [agent.name for agent in (await classrooms(bot))["launch"].agents] == ["Support", "评论家"]
    assert "Someone has changed" in (await slack.submit(view=stale))["text"]

    await slack.command("edit launch")
    await slack.press("Delete classroom")
    assert "launch" not in await classrooms(bot) and "uses test" in await slack.command("status")


async def test_a_file_classroom_is_copied_without_its_briefings(bot, slack, configure):
    agents = [AGENTS[0] | {"briefing": "Layoffs in May"}, AGENTS[1] | {"after": ["Ada"]}]
    configure(mode="pipeline", agents=agents, moderator={"briefing": "Layoffs in May"}, approvers=["UBEN"])
    await bot.start()
    await slack.command("edit test")
    assert "Layoffs" not in str(list(nodes(slack.views[-1]))) and "Delete classroom" not in controls(slack.views[-1])
    assert await slack.submit(**{"0.name": "Ida"}) is None
    copy, original = (await classrooms(bot))["test-copy"], (await classrooms(bot))["test"]
    assert "Layoffs" not in copy.model_dump_json() and original.agents[0].briefing
    assert (copy.agents[1].after, copy.approvers) == (["Ida"], ("UBEN",))


async def test_skills_typed_for_another_mode_are_refused_and_those_of_the_old_mode_are_named(bot, slack):
    await bot.start()
    await slack.command("edit project")
    assert "belongs to `mode: coordinator`" in (await slack.submit(mode="debate", **{"1.skills": "law"}))["1.skills"]
    await slack.submit(mode="debate")
    assert "`skills: [" in words(slack.views[-1])
