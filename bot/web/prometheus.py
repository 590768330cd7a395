"""The metrics in Prometheus's text format. They are gauges: each covers the same window as the metrics page."""

from collections.abc import Iterator, Mapping

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from orchestration.reports.measures import Metrics


class _Gauges(Collector):
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def collect(self) -> Iterator[GaugeMetricFamily]:
        m = self._metrics
        for name, about, value in (
            ("completion_ratio", "Sessions that reached a verdict, of those that are over", m.completion_rate),
            ("median_seconds_to_verdict", "From the launch to the first verdict", m.median_seconds_to_verdict),
            ("approved_ratio", "Verdicts approved, of those decided or lapsed", m.approved_share),
            ("unmeasured_sessions", "Sessions that are not yet counted", m.unmeasured),
            ("stale_writes", "Writes on an old version of a whiteboard entry", m.stale_writes),
            ("conflicts", "Stale writes that their writer insisted on", m.conflicts),
            ("tokens", "Tokens spent", m.spend.tokens),
            ("cost_dollars", "Spent on models whose price is known", m.spend.cost),
            ("retry_tokens", "Tokens spent on retries and repairs", m.retry_tokens),
            ("echo_tokens", "Tokens spent on turns with nothing new", m.echo_tokens),
        ):
            yield GaugeMetricFamily(f"homeroom_{name}", about, value)
        yield _by("status", "sessions", "Sessions", m.sessions)
        yield _by("reason", "stops", "Why sessions stopped", m.stop_reasons)
        yield _by("agent", "agent_calls", "Model calls", {a.agent: a.calls for a in m.agents})
        yield _by("agent", "agent_retries", "Retries and repairs", {a.agent: a.retries for a in m.agents})
        yield _by("agent", "agent_median_seconds", "Of a call", {a.agent: a.median_seconds for a in m.agents})
        yield _by("agent", "agent_mean_confidence", "From 0 to 1", {a.agent: a.mean_confidence for a in m.agents})
        yield _by("agent", "agent_tokens", "Tokens spent", {a.agent: a.spend.tokens for a in m.agents})
        yield _by("agent", "agent_cost_dollars", "Where the price is known", {a.agent: a.spend.cost for a in m.agents})


def as_text(metrics: Metrics) -> bytes:
    return generate_latest(_Gauges(metrics))


def _by(label: str, name: str, about: str, values: Mapping[str, float | None]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"homeroom_{name}", about, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
