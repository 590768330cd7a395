"""The commands and their flags. Each imports its code when it runs, which keeps `--help` quick."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bot.app import collect_garbage_less_often

app = typer.Typer(
    help="Classrooms of AI agents that debate your team's questions, in Slack or right here.",
    callback=collect_garbage_less_often,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SessionId = Annotated[str, typer.Argument(metavar="ID", help="A session's id, from `homeroom sessions`.")]
ClassroomName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="decision (the default), architecture, premortem, brief, project, review, analysis, auto, or your own.",
    ),
]
Rounds = Annotated[int | None, typer.Option(metavar="N", help="Stop after N rounds at the latest.")]
Every = Annotated[int | None, typer.Option(metavar="N", help="Sum up every N rounds; 0 for never.")]
Budget = Annotated[str | None, typer.Option(metavar="USD", help="Spend at most this, not the classroom's budget.")]
Files = Annotated[
    list[Path] | None,
    typer.Option("--file", metavar="PATH", help="Attach a document, a table or an image. Repeatable."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Approve verdicts without asking, but never tool calls.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the report, as one JSON object.")]


class Format(StrEnum):
    md = "md"
    json = "json"
    adr = "adr"


class Status(StrEnum):
    current = "current"
    superseded = "superseded"
    reopened = "reopened"


class TurnedOut(StrEnum):
    held = "held"
    mixed = "mixed"
    went_wrong = "went-wrong"


@app.command()
def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="What the classroom should work on.")],
    classroom: ClassroomName = None,
    rounds: Rounds = None,
    every: Every = None,
    budget: Budget = None,
    files: Files = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Put a question to a classroom, in this terminal."""
    from bot.app.ask import Ask, parse_budget
    from bot.cli import live, shell

    with shell.plain_errors():
        asked = Ask(" ".join(question), classroom, rounds, every, parse_budget(budget))
    shell.run(lambda homeroom: live.ask(homeroom, asked, files or [], yes, as_json))


@app.command()
def estimate(
    question: Annotated[list[str] | None, typer.Argument(metavar="[QUESTION]", show_default=False)] = None,
    classroom: ClassroomName = None,
    rounds: Rounds = None,
    every: Every = None,
    budget: Budget = None,
    files: Files = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what a session is expected to cost, and the most that it can."""
    from bot.app.ask import Ask, parse_budget
    from bot.cli import attachments, costs, shell

    with shell.plain_errors():
        attached = tuple(attachments.read_attachments(files or []))
        asked = Ask(" ".join(question or []), classroom, rounds, every, parse_budget(budget), files=attached)
    shell.run(lambda homeroom: costs.estimate(homeroom, asked, as_json=as_json))


@app.command()
def resume(
    session_id: SessionId,
    extend: Annotated[bool, typer.Option("--extend", help="Give more budget to a session that ran out.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Go on with a session that is paused, waiting, failed or cut off."""
    from bot.cli import live, shell

    shell.run(lambda homeroom: live.resume(homeroom, session_id, extend, yes, as_json))


@app.command()
def chat(agent: Annotated[list[str], typer.Argument(metavar="AGENT", help="A name, or CLASSROOM/NAME.")]) -> None:
    """Try one agent alone. Piped text is sent as one message."""
    from bot.cli import live, shell

    shell.run(lambda homeroom: live.chat(homeroom, " ".join(agent)))


@app.command()
def sessions(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="How many to list.")] = 20,
) -> None:
    """List sessions: the unfinished ones, then the newest."""
    from bot.cli import shell
    from bot.cli.sessions import list_sessions

    shell.run_on_database(lambda database, _: list_sessions(database, limit))


@app.command()
def export(session_id: SessionId, file_format: Annotated[Format, typer.Option("--format")] = Format.md) -> None:
    """Print a session as Markdown, as JSON, or as a decision record in MADR's layout."""
    from bot.cli import records, shell

    shell.run(lambda homeroom: records.export(homeroom, session_id, file_format.value))


@app.command("decisions")
def list_decisions(
    text: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="Words to search for.")] = None,
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, max=10**9, help="20, or as data all.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List or search the approved verdicts, the newest first."""
    from bot.cli import decisions, shell

    if as_json and as_csv:
        raise typer.BadParameter("Choose one of --json and --csv.")
    words, shape = " ".join(text or []), "json" if as_json else "csv" if as_csv else "text"
    shell.run_on_database(partial(decisions.list_decisions, text=words, status=status, limit=limit, shape=shape))


@app.command("look-back")
def look_back(
    session_id: SessionId,
    turned_out: Annotated[TurnedOut, typer.Argument(metavar="held|mixed|went-wrong")],
    note: Annotated[
        list[str] | None, typer.Argument(metavar="[NOTE]", help="What the next debate should know.")
    ] = None,
) -> None:
    """Say how a decision turned out."""
    from bot.cli import decisions, shell

    shell.run(
        lambda homeroom: decisions.look_back(homeroom.database, session_id, turned_out.name, " ".join(note or []))
    )


@app.command("track-record")
def track_record(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False) -> None:
    """Show how often each agent, model and classroom has been right."""
    from bot.cli import decisions, shell

    shell.run_on_database(lambda database, _: decisions.show_track_record(database, as_json=as_json))


@app.command()
def mcp() -> None:
    """Serve other agents over MCP, on stdin and stdout."""
    from bot.cli import shell
    from bot.mcp import server

    shell.run(server.serve)


@app.command()
def files(
    session_id: SessionId, to: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to save them.")] = Path()
) -> None:
    """Save the files that a session's code made."""
    from bot.cli import records, shell

    shell.run(lambda homeroom: records.save_files(homeroom, session_id, to))


@app.command("eval")
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON Lines or CSV, with `question` and `answer`.")],
    classroom: ClassroomName = None,
    rounds: Rounds = None,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first N questions.")] = None,
    as_json: Json = False,
) -> None:
    """Compare a classroom with one agent and with a vote, on questions with known answers."""
    from bot.app.ask import Ask
    from bot.cli import evaluate, shell

    shell.run(lambda homeroom: evaluate.evaluate(homeroom, file, Ask("", classroom, rounds), limit, as_json=as_json))


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 3000,
) -> None:
    """Run the web view and the API, and the Slack bot if it has tokens."""
    from bot.cli import shell
    from bot.service import server
    from bot.slack.client.timing import Timing

    shell.become_a_service()
    shell.run(lambda homeroom: server.serve(homeroom, Timing(), host, port))


@app.command()
def worker() -> None:
    """Share the sessions and scheduled jobs of `serve`, on PostgreSQL."""
    from bot.cli import shell
    from bot.service.worker import worker
    from bot.slack.client.timing import Timing

    shell.become_a_service()
    shell.run(lambda homeroom: worker(homeroom, Timing()))


@app.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, such as backup.db.")]) -> None:
    """Copy the database into one SQLite file. Homeroom can keep running."""
    from bot.cli import copies, shell

    shell.run_on_settings(lambda settings: copies.backup(settings, file))


@app.command()
def move(url: Annotated[str, typer.Argument(metavar="URL", help="An empty database: postgresql://…")]) -> None:
    """Copy everything into an empty database, such as from SQLite to PostgreSQL."""
    from bot.cli import copies, shell

    shell.run_on_settings(lambda settings: copies.move(settings, url))


@app.command()
def init(
    url: Annotated[
        str | None, typer.Option(help="For HTTP mode, this server's public address. Without it: Socket Mode.")
    ] = None,
    slack: Annotated[bool, typer.Option(help="With --no-slack, only the model and the config.")] = True,
) -> None:
    """Set up the Slack app, the model and the config."""
    from bot.cli import setup, shell

    with shell.plain_errors():
        setup.init(url, with_slack=slack)


@app.command()
def login(server: Annotated[str, typer.Argument(metavar="SERVER", help="Its name under `tools`.")]) -> None:
    """Sign in to a tool server that uses OAuth, in a browser."""
    from bot.cli import login, shell

    shell.run_on_settings(lambda settings: login.login(settings, server))


@app.command()
def doctor() -> None:
    """Check the whole set-up, and name each fix."""
    from bot.cli import checks, shell

    with shell.plain_errors():
        raise typer.Exit(checks.doctor())
