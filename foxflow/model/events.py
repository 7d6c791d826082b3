"""What a run's journal holds. These names are stored, and shown in logs: add to them, never change them."""

from dataclasses import dataclass, field
from enum import StrEnum

from foxflow.model.envelope import Envelope, EnvelopeStatus, envelope
from foxflow.model.errors import Failure
from foxflow.model.values import Json, Object


class EventType(StrEnum):
    RUN_STARTED = "run.started"
    RUN_PAUSED = "run.paused"
    RUN_RESUMED = "run.resumed"
    RUN_ADOPTED = "run.adopted"
    RUN_STOPPING = "run.stopping"
    RUN_ENDING = "run.ending"
    RUN_FINISHED = "run.finished"

    NODE_PREPARED = "node.prepared"
    NODE_FRESH = "node.fresh"
    NODE_STARTED = "node.started"
    NODE_EXPANDED = "node.expanded"
    NODE_REPEATING = "node.repeating"
    NODE_PROGRESS = "node.progress"
    NODE_WAITING = "node.waiting"
    NODE_PUSHED = "node.pushed"
    NODE_ANSWERED = "node.answered"
    NODE_RETRYING = "node.retrying"
    NODE_STOPPING = "node.stopping"
    NODE_ENDING = "node.ending"
    NODE_COMPLETED = "node.completed"
    NODE_ERRORED = "node.errored"
    NODE_SKIPPED = "node.skipped"
    NODE_CANCELED = "node.canceled"

    HOOK_ENDED = "hook.ended"
    PUSH_KEPT = "push.kept"

    WORKTREE_OPENING = "worktree.opening"
    WORKTREE_OPENED = "worktree.opened"
    WORKTREE_COMMITTING = "worktree.committing"
    WORKTREE_COMMITTED = "worktree.committed"

    ATTEMPT_SENT = "attempt.sent"
    ATTEMPT_TAKEN = "attempt.taken"
    ATTEMPT_SPENT = "attempt.spent"
    ATTEMPT_TURNED = "attempt.turned"
    ATTEMPT_WITHDREW = "attempt.withdrew"
    ATTEMPT_STOPPING = "attempt.stopping"
    ATTEMPT_SETTLED = "attempt.settled"

    EDGE_DELIVERED = "edge.delivered"
    EDGE_DEAD = "edge.dead"
    EDGE_FAILED = "edge.failed"


_RESULTS = {EventType.NODE_COMPLETED, EventType.EDGE_DELIVERED, EventType.RUN_FINISHED}


@dataclass(slots=True)
class Event:
    """One fact about a run. The scheduler sets `seq` and `at` as it records it; nothing changes after that."""

    kind: EventType
    node: str | None = None
    """The instance's address. For an edge, its source's."""
    node_id: str | None = None
    attempt: int | None = None
    value: Json = None
    """Users' data, which may be large."""
    error: Failure | None = None
    facts: Object = field(default_factory=dict)
    """The engine's own small notes, shown in the envelope's `meta`."""
    seq: int = 0
    at: float = 0.0

    def log_entry(self, run_id: str) -> Envelope:
        status: EnvelopeStatus = "error" if self.error else "ok" if self.kind in _RESULTS else "progress"
        inner = envelope(self.kind.replace(".", "/"), self.value, self.error, at=self.at, status=status, **self.facts)
        data = {
            "run_id": run_id,
            "event": self.kind,
            "node_id": self.node_id,
            "node": self.node,
            "attempt": self.attempt,
            "envelope": inner,
        }
        if self.kind is EventType.RUN_FINISHED:
            return envelope("flow/logs", data, self.error, at=self.at, seq=self.seq, final=True)
        return envelope("flow/logs", data, at=self.at, status="progress", seq=self.seq)
