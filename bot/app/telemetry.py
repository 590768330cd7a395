"""OpenTelemetry: one trace for each session, with those nested in it. It carries no message text unless asked to."""

import hashlib
from collections.abc import Mapping

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import NonRecordingSpan, SpanContext, StatusCode, TraceFlags, set_span_in_context
from opentelemetry.util.re import parse_env_headers

from orchestration.log import events
from orchestration.log.events import Event, Payload
from orchestration.models.ledger import Payer
from orchestration.sessions.session import Session
from storage.tables import CallRow

Attributes = dict[str, str | int | float]


class _NamedIds(IdGenerator):
    """Ids come from names, so that spans from before and after a restart join up."""

    trace = span = ""

    def generate_trace_id(self) -> int:
        return _number(self.trace, 16)

    def generate_span_id(self) -> int:
        return _number(self.span, 8)


class Telemetry:
    def __init__(self, endpoint: str, variables: Mapping[str, str]) -> None:
        self._with_text = variables.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower() == "true"
        self._ids = _NamedIds()
        resource = Resource.create({"service.name": variables.get("OTEL_SERVICE_NAME", "homeroom")})
        self._provider = TracerProvider(resource=resource, id_generator=self._ids)
        headers = dict(parse_env_headers(variables.get("OTEL_EXPORTER_OTLP_HEADERS", ""), liberal=True))
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, headers=headers, timeout=3)))
        self._tracer = self._provider.get_tracer("homeroom")

    def on_call(self, payer: Payer, call: CallRow) -> None:
        if not payer.session:
            return
        attributes: Attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": call.model,
            "gen_ai.agent.name": call.agent,
            "gen_ai.usage.input_tokens": call.input_tokens,
            "gen_ai.usage.output_tokens": call.output_tokens,
            "homeroom.retry": call.retry,
        }
        lineage, span = (
            [*(above.session for above in payer.above), payer.session],
            (call.started_at, call.ended_at or 0),
        )
        self._emit(lineage, call.id, f"chat {call.model}", span, attributes, failed=bool(call.error))

    def on_event(self, session: Session, event: Event[Payload]) -> None:
        state, payload = session.state, event.payload
        lineage = [*(above.session for above in state.start.above), state.id]
        attributes: Attributes = {"homeroom.sender": event.sender}
        text = getattr(payload, "text", "")
        if self._with_text and text:
            attributes["homeroom.text"] = text
        if isinstance(payload, events.ToolReturned):
            use = state.tool_use(payload.call)
            asked_at, tool = session.events[use.batch - 1].at, use.call.tool if payload.ran else "refused"
            name, span = f"execute_tool {tool}", (asked_at, event.at)
            self._emit(lineage, f"{state.id}:{event.seq}", name, span, attributes, failed=bool(payload.error))
        elif isinstance(payload, events.ByPerson | events.Contribution):
            self._emit(lineage, f"{state.id}:{event.seq}", payload.kind, (event.at, event.at), attributes)
        verdicts = (
            sum(isinstance(each.payload, events.Concluded) for each in session.events)
            if state.verdict or state.ended
            else 0
        )
        # The session's own span ends with its first verdict, or with its end if it has none.
        if (isinstance(payload, events.Concluded) and verdicts == 1) or (state.ended_at == event.at and not verdicts):
            about: Attributes = {
                "homeroom.classroom": state.start.classroom_name,
                "homeroom.stop_reason": state.stop_reason or "",
            }
            self._emit(lineage, state.id, "session", (state.started_at, event.at), about)

    def close(self) -> None:
        self._provider.shutdown()

    def _emit(
        self,
        lineage: list[str],
        key: str,
        name: str,
        span: tuple[float, float],
        attributes: Attributes,
        *,
        failed: bool = False,
    ) -> None:
        self._ids.trace, self._ids.span = lineage[0], key
        above = [each for each in lineage if each != key]
        parent = (
            SpanContext(_number(lineage[0], 16), _number(above[-1], 8), False, TraceFlags(TraceFlags.SAMPLED))
            if above
            else None
        )
        context = set_span_in_context(NonRecordingSpan(parent)) if parent else None
        opened = self._tracer.start_span(
            name, context, attributes=attributes | {"homeroom.session": lineage[-1]}, start_time=int(span[0] * 1e9)
        )
        if failed:
            opened.set_status(StatusCode.ERROR)
        opened.end(int(span[1] * 1e9))


def _number(name: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=size).digest())
