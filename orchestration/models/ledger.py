"""The ledger. A call is charged at its worst case before it is sent, and only if every cap has room for that."""

import asyncio
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from orchestration.classrooms.budgets import Above, Budget, Scope, WorkspaceBudgets, explain
from orchestration.log.verdict import Usage
from storage import calls, log, spending, traces
from storage.database import Database, Transaction
from storage.tables import CallRow

logger = logging.getLogger(__name__)

WARN_AT = 0.8
CANCELLED = "It was cancelled."
ELSEWHERE_POLL_SECONDS = 0.5


class OverBudget(Exception):
    def __init__(self, scope: Scope, affordable_share: float = 0) -> None:
        super().__init__(explain(scope))
        self.scope = scope
        # Where only the session's dollars are in the way: the share of the price at which the call would have fitted.
        self.affordable_share = affordable_share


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
class Ticket:
    """For a step whose calls go by batch."""

    # Names its attempts in turn, the same in every run of the step.
    next_key: Callable[[], str]
    # The seq of the state behind its prompt, and a way to learn that an earlier run's prompt is the one answered.
    seq: Callable[[], int]
    composed_at: Callable[[int], None]


@dataclass(frozen=True)
class Payer:
    step: str
    agent: str
    channel: str | None = None
    session: str | None = None
    session_cap: Budget | None = None
    agent_cap: Budget | None = None
    round: int = 0
    above: tuple[Above, ...] = ()
    # Other sessions may share its budget, from above or below.
    nested: bool = False
    retry: bool = False
    # What must still fit after this call: the verdict.
    keep_back: Callable[[], Charge] = Charge
    # Asked of a call that is cancelled.
    cancelled_by_person: Callable[[], bool] = bool
    ticket: Ticket | None = None


@dataclass(frozen=True)
class _Cap:
    scope: Scope
    account: str
    budget: Budget
    # The session whose cap it is, if others that are nested in it keep money back from it too.
    shared_by: str | None = None
    # Once it has refused a call.
    affordable_share: float = 0


@dataclass(frozen=True)
class Booking:
    """A call that has been charged at its worst case. If it is never ended, as after a crash, that stays."""

    call_id: str
    _worst: Charge
    _end: Callable[["_Ending"], None]

    def settle(self, real: Charge | None, *, error: str | None = None, said: tuple[bytes, ...] = ()) -> None:
        """`real` is None if the provider did not say. `said` is the packed reply and reasoning."""
        self._end(_Ending(real or self._worst, confirmed=real is not None, error=error, said=said))

    def cut_off(self, at_most: Charge, *, error: str = CANCELLED, by_person: bool = False) -> None:
        self._end(_Ending(at_most, confirmed=False, error=error, by_person=by_person))


@dataclass(frozen=True)
class _Ending:
    charge: Charge
    confirmed: bool
    error: str | None
    said: tuple[bytes, ...] = ()
    # A person cancelled it. Its tokens are then no session's or agent's, or Interrupt would use a debate up.
    by_person: bool = False


class Ledger:
    def __init__(self, database: Database, budgets: WorkspaceBudgets) -> None:
        self.budgets = budgets
        self.observers: list[Callable[[Payer, CallRow], None]] = []
        self.database = database
        # The accounts that each call in flight has charged.
        self._in_flight: dict[str, set[str]] = {}
        # For each account, an event that is set when any call on it ends.
        self._next_end: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._settling: set[asyncio.Future[None]] = set()
        self._ends = 0
        # Starts the id of each call made here.
        self._mark = secrets.token_hex(3)

    @asynccontextmanager
    async def reserve(
        self,
        payer: Payer,
        model: str,
        worst: Charge,
        keep_request: Callable[[Transaction, str], None] | None = None,
        timeout: float = 0,
    ) -> AsyncIterator[Booking]:
        """Raises OverBudget."""
        call_id = self._mark + secrets.token_hex(6)
        call = {
            "id": call_id,
            "session_id": payer.session,
            "channel": payer.channel,
            "step": payer.step,
            "agent": payer.agent,
            "retry": payer.retry,
            "model": model,
            "started_at": time.time(),
            "confirmed": False,
            **vars(worst),
        }
        caps = self._caps(payer)
        accounts = {cap.account for cap in caps}
        booking = Booking(call_id, worst, partial(self._end, payer, call, caps, worst))
        # Another process's call may end between the refusal and the look at what is in flight.
        asks_again = self.database.backend.shared
        try:
            while True:
                ends, call["started_at"] = self._ends, time.time()
                next_end = {account: self._next_end[account] for account in accounts}
                admit = partial(_admit, call=call, caps=caps, worst=worst, kept=payer.keep_back(), also=keep_request)
                if not (full := await self._admitted(admit, booking)):
                    break
                # Other calls' worst cases may be all that is in the way, and they shrink as those calls end.
                if any(full.account in charged for charged in self._in_flight.values()):
                    await next_end[full.account].wait()
                elif await self._is_reserved_elsewhere(payer, full, timeout):
                    await asyncio.sleep(ELSEWHERE_POLL_SECONDS)
                    asks_again = True
                elif asks_again or ends != self._ends:
                    asks_again = False
                else:
                    raise OverBudget(full.scope, full.affordable_share)
            self._in_flight[call_id] = _waited_for(payer, accounts)
            yield booking
        finally:
            self._landed(call_id, accounts)

    @asynccontextmanager
    async def resume(self, payer: Payer, call: CallRow, accounts: list[str]) -> AsyncIterator[Booking]:
        """A call by batch that an earlier run has charged to these accounts, perhaps on another day."""
        worst = Charge(call.input_tokens, call.output_tokens, call.cost)
        caps = [_Cap("month", account, self.budgets.month) for account in accounts]
        end = partial(self._end, payer, call.model_dump(), caps, worst)
        self._in_flight[call.id] = _waited_for(payer, set(accounts))
        try:
            yield Booking(call.id, worst, (lambda _: None) if call.ended_at else end)
        finally:
            self._landed(call.id, set(accounts))

    def accounts(self, payer: Payer) -> list[str]:
        return [cap.account for cap in self._caps(payer)]

    def _landed(self, call_id: str, accounts: set[str]) -> None:
        self._ends += bool(self._in_flight.pop(call_id, None))
        for account in accounts & self._next_end.keys():
            self._next_end.pop(account).set()

    async def _admitted(self, admit: Callable[[Transaction], _Cap | None], booking: Booking) -> _Cap | None:
        def refund(written: asyncio.Future[_Cap | None]) -> None:
            if not (written.exception() or written.result()):
                booking.settle(Charge(), error="It was cancelled before it was sent.")

        admission = self.database.write(admit, starts=True, as_owner=True)
        try:
            return await asyncio.shield(admission)
        except asyncio.CancelledError:
            admission.add_done_callback(refund)
            raise

    async def _is_reserved_elsewhere(self, payer: Payer, cap: _Cap, timeout: float) -> bool:
        """Whether another process has a call in flight under this cap. A dead one's stop counting after `timeout`."""

        def look(transaction: Transaction) -> bool:
            family = log.family(transaction, cap.shared_by) if cap.shared_by else []
            return any(
                cap.scope == "month" or (cap.scope == "channel" and channel == payer.channel) or session in family
                for session, channel in calls.under_way(transaction, time.time() - timeout, self._mark)
                if session != payer.session
            )

        return self.database.backend.shared and await self.database.read(look)

    async def keep_back(self, payer: Payer) -> None:
        """For a session that is about to let others spend its budget."""
        kept = payer.keep_back()
        hold = partial(spending.hold, session_id=payer.session or "", tokens=kept.tokens, cost=kept.cost or 0)
        await self.database.write(hold)

    def _end(self, payer: Payer, call: dict[str, Any], caps: list[_Cap], worst: Charge, ending: _Ending) -> None:
        """Not waited for, so that it shares the commit of the step's result. If it is lost, the worst case stays."""
        charge = ending.charge
        outcome = {"ended_at": time.time(), "error": ending.error, "confirmed": ending.confirmed, **vars(charge)}
        spared = {cap.account for cap in caps if ending.by_person and cap.scope not in ("channel", "month")}
        charged, dearer = {cap.account for cap in caps} - spared, (charge.cost or 0) - (worst.cost or 0)

        def write(transaction: Transaction) -> None:
            calls.end(transaction, call["id"], outcome)
            spending.add(transaction, charged, charge.tokens - worst.tokens, dearer)
            if spared:
                spending.add(transaction, spared, -worst.tokens, dearer)
            if payer.session and any(ending.said):
                traces.record_reply(transaction, call["id"], payer.session, call["started_at"], *ending.said)

        written = self.database.write(write)
        self._settling.add(written)
        written.add_done_callback(self._settled)
        if self.observers:
            row = CallRow(**call | outcome)
            for observe in self.observers:
                observe(payer, row)

    def _settled(self, written: asyncio.Future[None]) -> None:
        self._settling.discard(written)
        if error := written.exception():
            logger.warning("A call stays at its worst case: %s", error)

    async def _flying(self) -> set[str]:
        """This process's calls in flight, once those that have ended are on disk."""
        if self._settling:
            await asyncio.wait(self._settling)
        return set(self._in_flight)

    async def usage(self, session_id: str) -> Usage:
        """What a session and those in it have spent, without the reservations of this process's calls in flight."""
        flying = await self._flying()
        rows = await self.database.look_up(partial(calls.bills, session_id=session_id))
        return total(row for row in rows if row.ended_at or not (row.id in flying or row.id in self._in_flight))

    async def month_so_far(self) -> tuple[int, float]:
        """Tokens and dollars, without the reservations of this process's calls in flight."""
        account, flying = f"month:{month()}", list(await self._flying())

        def read(transaction: Transaction) -> tuple[int, float]:
            tokens, cost = spending.totals(transaction, [account])[account]
            for row in calls.unended(transaction, flying):
                tokens, cost = tokens - row.input_tokens - row.output_tokens, cost - (row.cost or 0)
            return tokens, cost

        return await self.database.read(read)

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


def _waited_for(payer: Payer, accounts: set[str]) -> set[str]:
    """A batch can take a day, and only its own session's calls wait that long for its worst case to shrink."""
    return {account for account in accounts if account.startswith(f"{payer.session}:")} if payer.ticket else accounts


def month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"


def total(rows: Iterable[CallRow | calls.Bill]) -> Usage:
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
    call: dict[str, Any],
    caps: list[_Cap],
    worst: Charge,
    kept: Charge,
    also: Callable[[Transaction, str], None] | None,
) -> _Cap | None:
    """Charge the call, or name the cap that has no room for it."""
    session, accounts = call["session_id"], [cap.account for cap in caps]
    if session and not log.last_seqs(transaction, [session]):
        return caps[-1]  # Forgotten a moment ago.
    spent = spending.totals(transaction, accounts)
    for cap in caps:
        claims = [spent[cap.account], (worst.tokens, worst.cost or 0)]
        if cap.scope != "agent":
            claims.append((kept.tokens, kept.cost or 0))
        if cap.shared_by:
            claims.append(spending.held_by_others(transaction, session, among=log.family(transaction, cap.shared_by)))
        if cap.scope in ("month", "channel"):
            channel = call["channel"] if cap.scope == "channel" else None
            claims.append(spending.held_by_others(transaction, session, channel=channel))
        if sum(tokens for tokens, _ in claims) > cap.budget.tokens:
            return cap
        if (excess := sum(cost for _, cost in claims) - cap.budget.usd) > 0:
            own = (worst.cost or 0) + (kept.cost or 0)
            return replace(cap, affordable_share=1 - excess / own) if own and cap.scope == "session" else cap
    calls.begin(transaction, call)
    if also:
        also(transaction, call["id"])
    spending.add(transaction, accounts, worst.tokens, worst.cost or 0)
    if session:
        spending.hold(transaction, session, kept.tokens, kept.cost or 0)
    return None
