"""A nested session, as the session above knows it."""

from dataclasses import dataclass

from orchestration.log.events import Delegated, Reported


@dataclass(frozen=True)
class Child:
    delegated: Delegated
    # The seq of the last change of control that it has been told of. 0 until it has been started.
    relayed_seq: int = 0
    waiting: bool = False
    # The approvers of the decisions that wait in it.
    deciders: tuple[str, ...] = ()
    report: Reported | None = None
    # It was stopped, or gave nothing, so the step may be delegated anew.
    discarded: bool = False
    # Its report has become its member's contribution, or its pass.
    taken: bool = False

    @property
    def open(self) -> bool:
        return not (self.report or self.discarded)

    @property
    def waits(self) -> bool:
        return self.open and self.waiting
