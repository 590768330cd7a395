"""`decisions`, `look-back` and `track-record`."""

import sys
from typing import cast

from pydantic import TypeAdapter

from bot.app.settings import Settings
from bot.cli.shell import operator, out
from bot.narration import owning as narration
from orchestration.log.team import LookedBack, TurnedOut
from orchestration.people import owning
from orchestration.reports import decision_log
from orchestration.reports.track_record import Record, track_record
from orchestration.sessions.store import Sessions
from orchestration.text.words import clip
from storage.database import Database
from storage.decisions import Filter

USUAL_LIMIT = 20


async def list_decisions(
    database: Database, settings: Settings, text: str, status: str | None, limit: int | None, shape: str
) -> None:
    """As data, it is the whole log unless there is a limit."""
    wanted, limit = Filter(decision_log.words_in(text), status), limit or (USUAL_LIMIT if shape == "text" else None)
    found, following = await decision_log.search(database, wanted, limit, settings.public_url)
    if shape == "csv":
        sys.stdout.buffer.write(decision_log.as_csv(found))
    elif shape == "json":
        sys.stdout.buffer.write(TypeAdapter(list[decision_log.Listed]).dump_json(found, indent=2) + b"\n")
    else:
        for each in found:
            out.print(f"{each.id}  {clip(each.question, 200)}", style="bold", soft_wrap=True)
            conditions = each.conditions and f"Conditions: {each.conditions}"
            for line in filter(None, [each.decision, conditions, narration.facts(each), each.note, each.link]):
                out.print(f"  {clip(line, 300)}", soft_wrap=True)
        if following:
            out.print("There are more. Add words to search for, or --limit N.")
        elif not found:
            out.print("No decision fits that." if text or status else "No verdict has been approved yet.")


async def look_back(database: Database, session_id: str, turned_out: str, note: str) -> None:
    session = await Sessions(database).find(session_id)
    earlier = session.state.last(LookedBack)
    await owning.look_back(session, operator(), cast(TurnedOut, turned_out), note, admin=True)
    out.print(f"Saved, in place of this. {narration.outcome(earlier)}" if earlier else "Saved.", soft_wrap=True)


async def show_track_record(database: Database, *, as_json: bool) -> None:
    records = await track_record(database)
    if as_json:
        sys.stdout.buffer.write(TypeAdapter(list[Record]).dump_json(records, indent=2) + b"\n")
        return
    for each in records:
        out.print(f"From {each.source}, the {each.kind} {each.name}: {narration.record(each)}", soft_wrap=True)
    if not records:
        out.print("There is none yet. It grows from `homeroom eval`, and as people say how decisions turned out.")
