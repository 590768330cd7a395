"""A strict OpenAI-compatible server whose replies a test scripts."""

import asyncio
import inspect
import json
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from urllib.parse import parse_qsl

from aiohttp import web

from tests.fakes.batches import FakeBatches
from tests.fakes.loopback import serve

KEY = "sk-test-secret"


@dataclass
class Call:
    body: dict
    key: str
    request: web.Request
    cancelled: bool = False

    @property
    def prompt(self):
        contents = (message["content"] or "" for message in self.body["messages"])
        return "\n".join(content if isinstance(content, str) else content[-1]["text"] for content in contents)

    @property
    def offered(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def results(self):
        return [message["content"] for message in self.body["messages"] if message["role"] == "tool"]

    @cached_property
    def label(self):
        """The call says what it is in a header, so that no test depends on a prompt's wording to find it."""
        return dict(parse_qsl(self.request.headers["Homeroom-Call"], keep_blank_values=True))

    @property
    def kind(self):
        return self.label["task"]

    @property
    def agent(self):
        return self.label["agent"]

    @property
    def round(self):
        return max(int(self.label["round"]), 1)

    @property
    def fields(self):
        """Those of the reply's schema, if one was sent."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})


def turn(argument, position="Postgres", confidence=0.7, **more):
    return {"argument": argument, "position": position, "confidence": confidence, **more}


def ballot(answer):
    return f"I have weighed each option.\nAnswer: {answer}"


def work(result, confidence=0.9, **more):
    return {"result": result, "confidence": confidence, **more}


def subtask(name, agent, *after, **more):
    return {"id": name, "title": f"Part {name}", "instruction": f"Do {name}.", "agent": agent, "after": after, **more}


def point(agent, round_number):
    return f"{agent} measured {round_number}00 writes per second."


def default_reply(call):
    """The ballots are all for Postgres. Each turn has a new number, and Cy holds out."""
    match call.kind:
        case "frame":
            return {"kind": "choice", "options": ["Postgres", "DynamoDB"], "questions": ["How many invoices a day?"]}
        case "turn":
            return turn(point(call.agent, call.round), "DynamoDB" if call.agent == "Cy" else "Postgres")
        case "ballot":
            return ballot("Postgres")
        case "route":
            return {"kind": "decide"}
        case "missing":
            return {"questions": [{"ask": "Migrate what?", "assume": "It is the database."}]}
        case "short_answer":
            return {"answer": "In short, forty-two."}
        case "inspection":
            return {"findings": []}
        case "findings":
            return {"groups": [], "recommendation": "Mend the worst first."}
        case "rephrasing":
            return {"topic": "", "sentences": [], "words": []}
        case "scan":
            return "The rent is 900 a month."
        case "grouping":
            return {"groups": []}
        case "answer":
            return {"answer": f"{call.agent} answers directly."}
        case "compaction" | "roll_up":
            return {"points": [f"The {call.kind} says that load matters"]}
        case "work":
            return work(f"All of {call.agent}'s work.", conclusion=f"{call.agent} is done.")
        case "review":
            return {"comment": "Sound.", "decision": "pass", "changes": []}
        case "plan":
            first = [subtask("T1", "Ada"), subtask("T2", "Bo"), subtask("T3", "Cy", "T1")]
            return {"done": True} if "done" in call.fields else {"subtasks": first}
        case "synthesis":
            return {"synthesis": "The parts, joined.", "recommendation": "Go ahead in two steps.", "risks": []}
        case "restatement":
            return {"restatement": f"{call.agent} will deliver a table."}
        case "confirmation":
            return {"understood": True}
        case "agents":
            return {"agents": [{"name": name, "role": f"Looks at {name.lower()}."} for name in ("Law", "Support")]}
        case "floor" | "keep" | "profile" | "output":
            return "Hard to say."
        case "summary":
            disputed = [f"Whether load reaches {call.round}000 requests"]
            return {"agreed": ["Money needs transactions"], "refuted": [], "disputed": disputed, "goal": "Settle load"}
    return {
        "option": call.fields.get("option", {}).get("enum", ["Postgres"])[0],
        "recommendation": "Run billing on one managed database.",
        "reasons": ["Invoices need transactions"],
        "assumptions": ["Load stays modest"],
        "risks": ["Failover takes a minute"],
        "alternatives": ["DynamoDB for raw usage events"],
        "would_overturn": "Writes pass 20,000 a second",
        "next_steps": ["Name an owner"],
    }


def usual_text(call):
    reply = default_reply(call)
    return reply if isinstance(reply, str) else json.dumps(reply)


def evenly_split(script=lambda call: None):
    """A script whose ballots go to each option in turn, so that no count is ever clear."""
    answers = cycle(["Postgres", "DynamoDB"])
    return lambda call: ballot(next(answers)) if call.kind == "ballot" else script(call)


def without_ballots(script=lambda call: None):
    """A script whose ballots give no answer, so that the agents' positions decide."""
    return lambda call: "Hard to say." if call.kind == "ballot" else script(call)


def error(status, message="No.", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def completion(content, finish_reason="stop", usage=(100, 20), **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    tokens = {"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}
    return web.json_response({"id": "1", "object": "chat.completion", "choices": [choice], **tokens})


def billed_as(*usage):
    return lambda call: completion(usual_text(call), usage=usage)


def calling(*calls):
    """Native tool calls, each a name and its arguments."""
    functions = (
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)} for name, given in calls
    )
    asked = [{"id": f"call_{n}", "type": "function", "function": function} for n, function in enumerate(functions)]
    return completion(None, "tool_calls", tool_calls=asked)


def bag_of_words(text):
    """Texts are as near as the long words that they share."""
    vector = [0.0] * 384
    for word in re.findall(r"\w{4,}", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] = 1.0
    return vector


class FakeModel:
    def __init__(self):
        self.calls = []
        self.violations = []
        self.in_flight = self.most_in_flight = 0
        # Returns a dict (sent as JSON), text, a response, or None for the default. It may be a coroutine.
        self.script = lambda call: None
        # While this is clear, a stream stops after its first 30 characters.
        self.streaming = asyncio.Event()
        self.streaming.set()
        self.embedded = []
        self.vector_of = bag_of_words
        # What Ollama's own API lists.
        self.loaded = []
        # Awaited before each embedding; it may return an error response.
        self.on_embed = None
        self._holds = []
        self.batches = FakeBatches()

    async def start(self):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/openai/deployments/{name}/chat/completions", self._complete)
        app.router.add_post("/v1/embeddings", self._embed)
        self.batches.add_routes(app)
        app.router.add_get("/api/ps", self._list_loaded)
        self._runner, address = await serve(app)
        self.url = f"{address}/v1"

    async def stop(self):
        await self._runner.cleanup()

    def hold(self, matches):
        """Keep matching calls in flight until the returned event is set."""
        self._holds.append((matches, release := asyncio.Event()))
        return release

    def of(self, kind, agent=None, round=None):
        return [c for c in self.calls if c.kind == kind and agent in (None, c.agent) and round in (None, c.round)]

    async def _list_loaded(self, _):
        return web.json_response({"models": self.loaded})

    async def _embed(self, request):
        texts = (await request.json())["input"]
        self.embedded += texts
        if self.on_embed and isinstance(response := await self.on_embed(texts), web.Response):
            return response
        data = [{"index": index, "embedding": self.vector_of(text)} for index, text in enumerate(texts)]
        return web.json_response({"data": data, "usage": {"prompt_tokens": len(texts)}})

    async def _complete(self, request):
        call = Call(await request.json(), request.headers.get("Authorization", "").removeprefix("Bearer "), request)
        self.calls.append(call)
        if problem := _violation(call.body):
            self.violations.append(problem)
            return error(400, problem)
        if call.key not in (KEY, "none"):
            return error(401, f"Incorrect API key provided: {call.key}")
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            for matches, release in self._holds:
                if matches(call):
                    await release.wait()
            reply = self.script(call)
            reply = await reply if inspect.isawaitable(reply) else reply
        except asyncio.CancelledError:
            call.cancelled = True
            raise
        finally:
            self.in_flight -= 1
        reply = default_reply(call) if reply is None else reply
        if isinstance(reply, web.StreamResponse):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        return await self._stream(request, call, text) if call.body.get("stream") else completion(text)

    async def _stream(self, request, call, text):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        chunks = [{"choices": [{"delta": {"content": part}}]} for part in (text[:30], text[30:])]
        chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}]})
        chunks.append({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})
        for chunk in chunks:
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
            # Whether the framing streams depends on when the page connected, so only turns are paused.
            if call.kind == "turn":
                await self.streaming.wait()
        await response.write(b"data: [DONE]\n\n")
        return response


def _violation(body):
    roles = "".join("c" if "tool_calls" in message else message["role"][0] for message in body["messages"])
    if not re.fullmatch("s?u(au|ct+)*", roles):
        return f"roles must alternate, and end on a user or a tool's result: {roles}"
    asked = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
    if asked != [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]:
        return "each tool call needs its result"
    if (asked and "tools" not in body) or not all(
        re.fullmatch(r"[\w-]{1,64}", t["function"]["name"]) for t in body.get("tools", [])
    ):
        return "tool calls need `tools`, with plain names"
    said = [message for message in body["messages"] if "tool_calls" not in message]
    if any(set(m) - {"role", "content", "tool_call_id"} or not str(m["content"]).strip() for m in said):
        return "a message is blank, or has a field such as name"
    if ("max_tokens" in body) == ("max_completion_tokens" in body):
        return "exactly one output limit must be set"
    named = body.get("response_format", {}).get("json_schema")
    if named and named["strict"] and not _is_strict(named["schema"]):
        return "a strict schema must require all its properties and allow no others"
    return None


def _is_strict(schema):
    if schema["type"] == "array":
        return _is_strict(schema["items"])
    if schema["type"] != "object":
        return schema.get("enum") != [] and "" not in schema.get("enum", [])
    closed = schema["additionalProperties"] is False and set(schema["required"]) == set(schema["properties"])
    return closed and all(map(_is_strict, schema["properties"].values()))
