"""Searching the long files: for the question, for each crux, and when an agent asks."""

import asyncio
from dataclasses import replace
from functools import partial

from orchestration.base.errors import first_cause
from orchestration.calling import file_tools
from orchestration.calling.caller import Caller
from orchestration.files import search
from orchestration.files.store import as_excerpt
from orchestration.log import events, evidence, steps
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.ledger import OverBudget
from orchestration.models.structured import ask_for
from orchestration.prompts import forms, values
from orchestration.prompts.parts import Owned, Part, quote, two_messages
from orchestration.text.language import tr
from orchestration.text.words import is_chinese
from orchestration.tools.tool import ToolError
from storage import files

NAME = "Search"
# How many sentences are embedded, and how many passages join the evidence.
FOR_THE_QUESTION, FOR_ONE_POINT = (150, 24), (40, 5)
READ_AT_ONCE = 10
# Past so many, agents' own finds would crowd every prompt.
MOST_FOUND_LATER = 60
# The first search may have to download the embedding model.
EMBED_SECONDS = 300
# Some providers take no more texts in a call.
EMBED_BATCH = 100
_SENTENCES = (
    "3 short sentences that such a file could hold and that would answer the question, each with different words, "
    "as its writer would put it"
)
_WORDS = "12 single words that such a passage could hold and that are not in the question: synonyms, and formal terms"
REPHRASING = forms.form(
    "rephrasing",
    forms.Field("topic", "the usual formal name of what this is about", forms.text(50, read=values.line)),
    forms.Field("sentences", _SENTENCES, forms.items(forms.text(160, 12, values.line), 3, kept=4, least=3)),
    forms.Field("words", _WORDS, forms.items(forms.text(20, 2, values.line), 12, kept=20, least=12)),
    needs_any=("sentences", "words"),
)


class _Embedder:
    """On the memory's model, at the session's cost."""

    def __init__(self, caller: Caller) -> None:
        self._memory, self._payer = caller.services.memory, replace(caller.payer(), agent=NAME)
        self.name = self._memory.embedder_name
        self.problem = ""

    async def __call__(self, texts: list[str]) -> list[list[float]] | None:
        batches = (texts[start : start + EMBED_BATCH] for start in range(0, len(texts), EMBED_BATCH))
        try:
            async with asyncio.timeout(EMBED_SECONDS), asyncio.TaskGroup() as tasks:
                calls = [tasks.create_task(self._memory.embed(batch, self._payer)) for batch in batches]
        except* (ProviderError, OverBudget, TimeoutError) as errors:
            why = str(first_cause(errors)) or tr("The embedding model is not ready yet.")
            self.problem = tr("The files were searched by words only, and not by meaning. {why}", why=why)
        return None if self.problem else [vector for call in calls for vector in call.result()]


async def search_files(caller: Caller, step: steps.Search) -> events.Payload:
    state, embed, rephrasings, problem = caller.state, _Embedder(caller), list[str](), ""
    try:
        rephrasings = await _rephrased(caller, step)
    except (ProviderError, UnusableReply, OverBudget) as error:
        problem = tr("The question could not be put in other words for the search. {error}", error=error)
    searching = search.Search(caller.services.database, embed, *(FOR_ONE_POINT if step.for_crux else FOR_THE_QUESTION))
    found = await searching.best(step.files, step.query, rephrasings)
    known = {(item.id, item.excerpt.passage) for item in evidence.pooled(state) if item.excerpt}
    new = [excerpt for excerpt in found if (excerpt.file, excerpt.passage) not in known]
    return events.Searched(
        asked_at=step.asked_at, for_crux=step.for_crux, excerpts=new, note=f"{problem} {embed.problem}".strip()
    )


async def run_tool(caller: Caller, call: events.ToolCall) -> list[events.Excerpt]:
    """Raises ToolError."""
    database, names = caller.services.database, file_tools.long_files(await caller.lineage())
    if sum(item.kind == "passage" for item in evidence.pooled(caller.state)) >= MOST_FOUND_LATER:
        raise ToolError("TooManyCalls", "The evidence has no room for more passages.")
    if call.tool == file_tools.SEARCH:
        query = str(call.arguments["query"]).strip() or caller.state.start.question
        found = await search.Search(database, _Embedder(caller), *FOR_ONE_POINT).best(list(names), query)
    else:
        file_id = next((key for key, name in names.items() if name == call.arguments["file"]), "")
        start, sheet = min(max(int(str(call.arguments["start"]).split(".")[0]), 1), 10**9), call.arguments.get("sheet")
        read = partial(files.passages_from, file_id=file_id, position=start, most=READ_AT_ONCE)
        rows = await database.read(partial(read, place=f" {sheet}" if sheet else ""))
        # A model that must fill every field names a sheet for any file.
        rows = rows or await database.read(partial(read, place=""))
        found = [as_excerpt(file_id, row.number, row) for row in rows]
    if not found:
        raise ToolError("NotFound", "There is nothing there.")
    own = {file.id for file in caller.state.attachments}
    return [each if each.file in own else each.model_copy(update={"file_name": names[each.file]}) for each in found]


async def _rephrased(caller: Caller, step: steps.Search) -> list[str]:
    """It is shown nothing of the files but their names, since a small model would only repeat what it saw."""
    long = [(file, read) for file, read in caller.state.read_files if file.id in step.files]
    in_chinese = any(is_chinese(excerpt.text) for _, read in long for excerpt in read.excerpts[:1])
    # The query may hold a reply, which can be erased.
    owner = next((note.id for note in caller.state.notes if note.text in step.query), long[0][0].id)
    asked: list[Part] = [
        [f"The files: {', '.join(file.name for file, _ in long)}", Owned(f"The team asks: {quote(step.query)}", owner)],
        REPHRASING.instructions,
        "The files are in Chinese, so write in Chinese." * in_chinese,
    ]
    messages = two_messages(["You help to search files. Their writers used other words than the team does."], asked)
    payer = replace(caller.payer(), agent=NAME)
    request = REPHRASING.request(payer, caller.model, lambda _: messages, read_at=caller.began)
    reply, _ = await ask_for(caller.services.door, request, REPHRASING.read)
    return [*reply["sentences"], " ".join([reply["topic"], *reply["words"]])]
