"""What a database holds, as Homeroom reads it."""

import hashlib
import json
from functools import partial

from sqlmodel import SQLModel, func, select

from orchestration.models import traces
from orchestration.sessions.store import Sessions
from storage import calls, log
from storage.database import Database


async def contents(url):
    database = Database(url)
    found = {"rows": await database.read(_count_rows), "sessions": {}}
    for session_id in await database.read(partial(log.started_since, moment=0, limit=100)):
        session = await Sessions(database).get(session_id)
        found["sessions"][session_id] = {
            "status": session.state.status,
            "nested": (await database.read(partial(log.family, session_id=session_id)))[1:],
            "events": [event.payload.model_dump(mode="json") for event in session.events],
            "calls": await database.read(partial(_exchanges, session_id=session_id)),
        }
    await database.close()
    return found


def _count_rows(transaction):
    tables = (table for table in SQLModel.metadata.sorted_tables if table.name != "secrets")
    return {table.name: transaction.exec(select(func.count()).select_from(table)).one() for table in tables}


def _exchanges(transaction, session_id):
    found = {}
    for call in calls.made_by(transaction, session_id):
        exchange = traces.load(transaction, call.id, withheld=lambda owner: False)
        digest = hashlib.sha256(json.dumps(exchange and vars(exchange)).encode()).hexdigest()[:12]
        found[call.id] = [call.input_tokens, call.output_tokens, digest]
    return found
