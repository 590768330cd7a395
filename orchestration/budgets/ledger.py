"""The ledger. A call is charged at its worst case before it is sent, and only if every cap has room for that."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from orchestration.budgets.caps import Above, Budget, Scope, WorkspaceBudgets, explain
from orchestration.verdict import Usage
from storage import calls, log, spending, traces
from storage.database import Database, Transaction
from storage.tables import CallRow

WARN_AT = 0.8


class OverBudget(Exception):
    def __init__(self, scope: Scope) -> None:
        super().__init__(explain(scope))
        self.scope = scope


@dataclass(frozen=True)
class Charge:
    input_tokens: int = 0
    output_tokens: int = 0
    # None when the price is unknown.
    cost: float | None = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Payer:
    step: str
    agent: str
    channel: str | None = None
    session: str | None = None
    session_cap: Budget | None = None
    agent_cap: Budget | None = None
    above: tuple[Above, ...] = ()
    # Other sessions may share its budget, from above or below.
    nested: bool = False
    retry: bool = False
    # Given each call once it is settled, for a payer with no session to look its calls up by.
    on_paid: Callable[[CallRow], None] | None = None
    # What must still fit after this call: the verdict.
    keep_back: Callable[[], Charge] = Charge


@dataclass(frozen=True)
class _Cap:
    scope: Scope
    account: str
    budget: Budget
    # The session whose cap it is, if others that are nested in it keep money back from it too.
    shared_by: str | None = None


# Takes the real charge (None if nobody knows it), the error if there was one, and the reply with its reasoning.
Settle = Callable[[Charge | None, str | None, tuple[str, str]], Awaitable[None]]


class Ledger:
    def __init__(self, database: Database, budgets: WorkspaceBudgets) -> None:
        self.budgets = budgets
        self.observers: list[Callable[[Payer, CallRow], None]] = []
        self._database = database
        # The accounts that each call in flight has charged, and an event for its end.
        self._in_flight: dict[str, tuple[set[str], asyncio.Event]] = {}

    @asynccontextmanager
    async def reserve(
        self, payer: Payer, model: str, worst: Charge, keep_request: Callable[[Transaction, str], None] | None = None
    ) -> AsyncIterator[Settle]:
        """Raises OverBudget. A call that is never settled, because it was cut off, stays at its worst case."""
        call = CallRow(
            id=secrets.token_hex(8),
            session_id=payer.session,
            channel=payer.channel,
            step=payer.step,
            agent=payer.agent,
            retry=payer.retry,
            model=model,
            started_at=time.time(),
            input_tokens=worst.input_tokens,
            output_tokens=worst.output_tokens,
            cost=worst.cost,
        )
        caps, ended = self._caps(payer), asyncio.Event()
        accounts = {cap.account for cap in caps}
        try:
            while True:
                before = dict(self._in_flight)
                admit = partial(_admit, call=call, caps=caps, worst=worst, kept=payer.keep_back(), also=keep_request)
                if not (full := await self._database.write(admit)):
                    break
                others = (before | self._in_flight).values()
                # Other calls' worst cases may be all that is in the way, and they shrink as those calls end.
                if not (ends := [end for charged, end in others if full.account in charged]):
                    raise OverBudget(full.scope)
                await ends[0].wait()
            self._in_flight[call.id] = (accounts, ended)
            yield partial(self._settle, payer, call, accounts, worst)
        finally:
            self._in_flight.pop(call.id, None)
            ended.set()

    async def keep_back(self, payer: Payer) -> None:
        """For a session that is about to let others spend its budget."""
        kept = payer.keep_back()
        hold = partial(spending.hold, session_id=payer.session or "", tokens=kept.tokens, cost=kept.cost or 0)
        await self._database.write(hold)

    async def _settle(
        self,
        payer: Payer,
        call: CallRow,
        accounts: set[str],
        worst: Charge,
        real: Charge | None,
        error: str | None,
        said: tuple[str, str],
    ) -> None:
        outcome = {"ended_at": time.time(), "error": error, "confirmed": bool(real), **(vars(real) if real else {})}

        def write(transaction: Transaction) -> None:
            calls.end(transaction, call.id, **outcome)
            if real:
                spending.add(transaction, accounts, real.tokens - worst.tokens, (real.cost or 0) - (worst.cost or 0))
            if any(said):
                traces.record_reply(transaction, call, *said)

        await self._database.write(write)
        if payer.on_paid:
            payer.on_paid(CallRow(**call.model_dump() | outcome))
        for observe in self.observers:
            observe(payer, CallRow(**call.model_dump() | outcome))

    async def usage(self, session_id: str) -> Usage:
        """What a session and those in it have spent, without the reservations of this process's calls in flight."""
        flying = set(self._in_flight)
        rows = await self._database.read(partial(calls.of_session, session_id=session_id))
        return total(row for row in rows if row.ended_at or row.id not in flying | self._in_flight.keys())

    async def month_so_far(self) -> tuple[int, float]:
        """Tokens and dollars, without the reservations of this process's calls in flight."""
        account, flying = f"month:{month()}", list(self._in_flight)

        def read(transaction: Transaction) -> tuple[int, float]:
            tokens, cost = spending.totals(transaction, [account])[account]
            for row in calls.unended(transaction, flying):
                tokens, cost = tokens - row.input_tokens - row.output_tokens, cost - (row.cost or 0)
            return tokens, cost

        return await self._database.read(read)

    async def month_share(self) -> float:
        tokens, cost = await self.month_so_far()
        return max(tokens / self.budgets.month.tokens, cost / self.budgets.month.usd)

    def _caps(self, payer: Payer) -> list[_Cap]:
        """The widest comes first: no other can be raised past it."""
        caps = [_Cap("month", f"month:{month()}", self.budgets.month)]
        if payer.channel:
            day = f"channel:{payer.channel}:{datetime.now(UTC):%Y-%m-%d}"
            caps.append(_Cap("channel", day, self.budgets.channel_day))
        for above in payer.above:
            caps.append(_Cap("above", f"{above.session}:", above.budget, above.session))
            if above.member_budget:
                caps.append(_Cap("above", f"{above.session}:{above.member}", above.member_budget))
        if payer.session_cap:
            caps.append(
                _Cap("session", f"{payer.session}:", payer.session_cap, payer.session if payer.nested else None)
            )
        if payer.agent_cap:
            caps.append(_Cap("agent", f"{payer.session}:{payer.agent}", payer.agent_cap))
        return caps


def month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"


def total(rows: Iterable[CallRow]) -> Usage:
    rows = list(rows)
    costs = [row.cost for row in rows if row.cost is not None]
    return Usage(
        calls=len(rows),
        input_tokens=sum(row.input_tokens for row in rows),
        output_tokens=sum(row.output_tokens for row in rows),
        unconfirmed_tokens=sum(row.input_tokens + row.output_tokens for row in rows if not row.confirmed),
        cost=round(sum(costs), 8) if len(costs) == len(rows) else None,
    )


def _admit(
    transaction: Transaction,
    call: CallRow,
    caps: list[_Cap],
    worst: Charge,
    kept: Charge,
    also: Callable[[Transaction, str], None] | None,
) -> _Cap | None:
    """Charge the call, or name the cap that has no room for it."""
    if call.session_id and not log.last_seqs(transaction, [call.session_id]):
        return caps[-1]  # Forgotten a moment ago.
    accounts = [cap.account for cap in caps]
    spent, held = spending.totals(transaction, accounts), spending.held_by_others(transaction, call.session_id)
    for cap in caps:
        claims = [spent[cap.account], (worst.tokens, worst.cost or 0)]
        if cap.scope != "agent":
            claims.append((kept.tokens, kept.cost or 0))
        if cap.shared_by:
            family = spending.held_by_others(transaction, call.session_id, log.family(transaction, cap.shared_by))
            claims += [(tokens, cost) for _, tokens, cost in family]
        claims += [
            (tokens, cost)
            for channel, tokens, cost in held
            if cap.scope == "month" or (cap.scope == "channel" and channel == call.channel)
        ]
        if sum(tokens for tokens, _ in claims) > cap.budget.tokens or sum(cost for _, cost in claims) > cap.budget.usd:
            return cap
    calls.begin(transaction, call)
    if also:
        also(transaction, call.id)
    spending.add(transaction, accounts, worst.tokens, worst.cost or 0)
    if call.session_id:
        spending.hold(transaction, call.session_id, kept.tokens, kept.cost or 0)
    return None
