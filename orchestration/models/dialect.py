"""What a model takes. It starts as a guess, and is corrected by the model's replies and refusals."""

import re
from typing import Any, Literal

from orchestration.models import providers
from orchestration.models.catalog import Model
from orchestration.models.completions import Completion, Listener
from orchestration.models.errors import RequestRefused, TooLong, ToolsRefused
from orchestration.models.messages import Message, on_the_wire, size
from orchestration.models.requests import Request
from orchestration.text.size import is_more_than

Feature = Literal["schema", "tools", "stream", "temperature", "effort", "reasoning with tools"]

# The output limit of a model without `max_tokens`: plainly, for one that reasons, and after reasoning used that up.
REPLY_TOKENS, REASONING_TOKENS, MOST_REASONING_TOKENS = 2000, 8000, 32_000
# A prompt under this many tokens that is called too long has some other fault.
SMALLEST_ROOM = 700
# No server cuts a prompt shorter than this, so a smaller count is a miscount.
SHORTEST_CUT = 1000
# With no schema to bound it, a small model may go on for minutes.
EMBEDDED_PROSE_TOKENS = 600
TIMEOUT_SECONDS = 120
# A laptop's processor needs minutes for what a provider writes in seconds, and a round's turns share it.
LOCAL_TIMEOUT_SECONDS = 1800

# With any of these under `extra`, the operator has said how the model reasons.
_OWN_REASONING = {"reasoning_effort", "reasoning", "thinking", "enable_thinking", "chat_template_kwargs", "extra_body"}
_TOO_LONG = re.compile(
    r"context.(?:length|window|size)|(?:prompt|input|context|messages?|request) (?:is |was |are )?too long"
    r"|too many tokens|input length|tokens allowed"
)
_STATED_LIMIT = re.compile(r"(?:at most|maximum[a-z_ ]*|less than[a-z ]*|up to|<=|>|\[1,|\) to) ?[`(:]? ?(\d{3,6})\b")
_NO_TOOLS = re.compile(
    r"support\w* (?:tool|function)|(?:tools?|function)(?:.call\w*| use)?'? (?:is |are )?(?:not |un)support"
    r"|tool.choice|--jinja|reasoning_effort"
)
_STATED_WINDOW = re.compile(r"(?:context length is|context size \(|tokens allowed \(|tokens >) ?(\d{4,8})")
_UNSUPPORTED = re.compile(r"support|unavailable|unknown|unrecognized|not permitted|not allowed|requires --")
# The fault is in this request's own schema or tools.
_OWN_FAULT = re.compile(r"invalid.{0,10}schema|conversion failed|_failed|parameters|properties")
_NAMES: dict[Feature, str] = {
    "temperature": "temperature",
    "effort": "reasoning.?effort|thinking",
    "stream": r"\bstream",
    "schema": "response.(?:format|type)|json.?schema|structured output",
    "tools": "tool|function",
}


class Dialect:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.window = model.context_window
        self.reasons = model.reasons
        # Some servers silently ignore the newer name, which would leave the output without a limit.
        newer = model.provider in (providers.OPENAI, providers.AZURE)
        self.limit_parameter = "max_completion_tokens" if newer else "max_tokens"
        self.longest_prompt = self.longest_output = 10**9
        self.lacks: set[Feature] = set()
        # What has worked once is never switched off, whatever a later request is told.
        self.has: set[Feature] = set()

    def output_limit(self, wanted: int = 0) -> int:
        usual = self.model.entry.max_tokens or max(wanted, REASONING_TOKENS if self.reasons else REPLY_TOKENS)
        return min(usual, self.longest_output, self.window // (2 if wanted else 3))

    def room(self, output_limit: int) -> int:
        return min(self.window - output_limit, self.longest_prompt)

    def timeout(self, output_limit: int) -> float:
        usual = LOCAL_TIMEOUT_SECONDS if self.model.local else TIMEOUT_SECONDS * max(1, output_limit // 4000)
        return self.model.entry.timeout or usual

    def effort(self) -> str | None:
        model = self.model
        if model.entry.reasoning or _OWN_REASONING & model.entry.extra.keys():
            return model.entry.reasoning
        # Ollama's usual window has no room for reasoning. Elsewhere a turn needs little of it.
        return "none" if model.provider == providers.OLLAMA else "low" if self.reasons and not model.embedded else None


class Negotiation:
    """One request, changed until the model takes it. Only what holds for all requests is kept in the dialect."""

    def __init__(self, dialect: Dialect, request: Request) -> None:
        self.listener: Listener | None = None
        self._dialect = dialect
        self._request = request
        self._limit_parameters = [dialect.limit_parameter]
        self._wanted_output = 0
        # What this request goes without, and whether the provider said that it lacks it altogether.
        self._dropped: dict[Feature, bool] = {}
        # Of the last attempt.
        self._used: set[Feature] = set()
        self._messages: list[Message] = []
        self.output_limit = dialect.output_limit()
        self._assumed_window = dialect.window
        self._room = self._refused_size = 10**9

    @property
    def timeout(self) -> float:
        return self._dialect.timeout(self.output_limit)

    @property
    def owners(self) -> dict[str, str]:
        """Of the lines in the last body."""
        return {line: owner for message in self._messages for line, owner in message.get("owners", {}).items()}

    def body(self) -> dict[str, Any]:
        """The next attempt. Raises TooLong."""
        dialect, request, model = self._dialect, self._request, self._dialect.model
        self.output_limit, self._assumed_window = dialect.output_limit(self._wanted_output), dialect.window
        if model.embedded and not (request.schema or request.tools or dialect.reasons):
            self.output_limit = min(self.output_limit, model.entry.max_tokens or EMBEDDED_PROSE_TOKENS)
        self._messages = request.messages(min(dialect.room(self.output_limit), self._room))
        without = dialect.lacks | self._dropped.keys()
        if request.tools and "tools" in without:  # Another request has found that out meanwhile.
            raise ToolsRefused
        self.listener = None if request.tools or request.payer.ticket or "stream" in without else request.listener()
        parts = {feature: part for feature, part in self._optional_parts().items() if feature not in without}
        self._used = set(parts)
        body = model.entry.extra | {
            "model": model.id,
            "messages": [on_the_wire(message, model) for message in self._messages],
            self._limit_parameters[-1]: self.output_limit,
        }
        for part in parts.values():
            body |= part
        return body | ({"reasoning_effort": "none"} if request.tools and "reasoning with tools" in without else {})

    def _optional_parts(self) -> dict[Feature, dict[str, Any]]:
        request, model = self._request, self._dialect.model
        parts: dict[Feature, dict[str, Any]] = {}
        temperature = model.entry.temperature if request.temperature is None else request.temperature
        if temperature is not None:
            parts["temperature"] = {"temperature": temperature}
        if effort := self._dialect.effort():
            switch = {"chat_template_kwargs": {"enable_thinking": effort != "none"}}
            parts["effort"] = switch if model.embedded else {"reasoning_effort": effort}
        if self.listener:
            parts["stream"] = {"stream": True, "stream_options": {"include_usage": True}}
        if request.tools:  # Under a schema, many servers can no longer call a tool.
            parts["tools"] = {"tools": request.tools}
        elif request.schema:
            schema = request.schema(model.embedded)
            name = re.sub(r"[^A-Za-z0-9_-]", "_", schema["title"])[:64]
            named = {"name": name, "strict": not request.own_schema, "schema": schema}
            parts["schema"] = {"response_format": {"type": "json_schema", "json_schema": named}}
        return parts

    def adapt(self, refusal: RequestRefused) -> None:
        """Change what the refusal blames. Raises it if nothing can be, or ToolsRefused if tools must go another way."""
        complaint = refusal.complaint
        if _TOO_LONG.search(complaint):
            stated = _STATED_WINDOW.search(complaint)
            changed = (stated and self._narrow(int(stated[1]))) or self._shorten(size(self._messages) * 4 // 5)
        elif self._limit_parameters[-1] in complaint or "maxoutputtokens" in complaint:
            changed = self._change_limit(complaint) or self._drop_feature(refusal)
        else:
            changed = self._drop_feature(refusal)
        if not changed:
            raise refusal

    def accepts(self, completion: Completion, tokens_read: int) -> bool:
        """Learn from a reply. False if the request must be made again, in a way that now does better."""
        dialect = self._dialect
        dialect.limit_parameter = self._limit_parameters[-1]
        dialect.longest_prompt = min(dialect.longest_prompt, self._room)
        dialect.has |= self._used
        dialect.lacks |= {feature for feature, lacking in self._dropped.items() if lacking} - dialect.has
        dialect.reasons |= completion.reasoned
        if tokens_read >= SHORTEST_CUT and is_more_than(tokens_read, "\n".join(m["content"] for m in self._messages)):
            if self._shorten(tokens_read * 9 // 10):
                return False
            raise RequestRefused(f"{dialect.model.id} read only {tokens_read:,} tokens. Give it a larger context.", "")
        if completion.finish_reason == "length" and completion.reasoned:
            self._wanted_output = min(4 * self.output_limit, MOST_REASONING_TOKENS)
            return dialect.output_limit(self._wanted_output) <= self.output_limit
        return True

    def fitted(self, window: int) -> bool:
        """Take the window that the server itself reports. False if the last prompt cannot have fitted it."""
        self._dialect.window = window
        if size(self._messages) < window:
            return True
        if window >= self._assumed_window:  # It was composed for this window, and could be made no shorter.
            raise TooLong
        return False

    def _narrow(self, window: int) -> bool:
        """To a window that the provider has stated. False if that is no news."""
        self._dialect.window = min(self._dialect.window, window)
        return window < self._assumed_window

    def _shorten(self, room: int) -> bool:
        """False for a prompt that is short already, or that did not shrink when it was last asked to."""
        if not SMALLEST_ROOM < size(self._messages) < self._refused_size:
            return False
        self._refused_size = size(self._messages)
        self._room = room
        return True

    def _change_limit(self, complaint: str) -> bool:
        if allowed := [limit for limit in map(int, _STATED_LIMIT.findall(complaint)) if limit < self.output_limit]:
            self._dialect.longest_output = max(allowed)
            return True
        if _UNSUPPORTED.search(complaint) and len(self._limit_parameters) == 1:
            self._limit_parameters += {"max_tokens", "max_completion_tokens"} - {*self._limit_parameters}
            return True
        return False

    def _drop_feature(self, refusal: RequestRefused) -> bool:
        complaint, dialect = refusal.complaint, self._dialect
        lacking = bool(_UNSUPPORTED.search(complaint)) and not _OWN_FAULT.search(complaint)
        blamed = next(
            (name for name, said in _NAMES.items() if name in self._used and re.search(said, complaint)), None
        )
        if "tools" in self._used and "reasoning_effort" in complaint:
            # Some models take tools only with reasoning off, and some of those cannot turn it off.
            if "reasoning with tools" in dialect.lacks | self._dropped.keys():
                blamed = "tools"
            elif "tool" in complaint:
                blamed = "reasoning with tools"
        if blamed is None:
            # Providers word refusals in too many ways to know them all, so this request alone tries with less.
            suspects: tuple[Feature, ...] = ("tools", "schema", "effort")
            blamed, lacking = next((feature for feature in suspects if feature in self._used), None), False
        if blamed == "tools":
            if lacking and _NO_TOOLS.search(complaint) and "tools" not in dialect.has:
                dialect.lacks.add("tools")
            raise ToolsRefused from refusal
        if blamed:
            self._dropped[blamed] = lacking and not (blamed == "schema" and self._request.own_schema)
        return blamed is not None
