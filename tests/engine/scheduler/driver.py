"""Drives the pure scheduler in place of the runner, and checks at every step what must hold for any flow."""

from dataclasses import replace

from foxflow.engine.scheduler.commands import Execute, Interrupt, Timer
from foxflow.engine.scheduler.core import Decision, Scheduler
from foxflow.engine.scheduler.fold import fold
from foxflow.engine.scheduler.state import Layer, Run
from foxflow.model.errors import failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome

MOST_STEPS = 2000


class Driver:
    """`world(command)` gives a command's `Outcome`, or None for work that goes on until it is interrupted."""

    def __init__(self, plan, world, inputs):
        self.plan, self.world = plan, world
        self.now = 1.0
        self.journal = []
        self.outstanding = {}
        self.withdrawn = []
        self.executed = []
        """The `(address, attempt id)` of everything that was started, in order."""
        self.paused = self.stopped = False
        self.scheduler = Scheduler(Run("run", plan))
        self.record(Event(EventType.RUN_STARTED, value=inputs, facts={"keeper": "keeper"}))

    @property
    def run(self):
        return self.scheduler.run

    def play(self, random, disturbances=()):
        """To the run's end, in a random order. Each of `disturbances` names a method that is called on the way."""
        waiting = list(disturbances)
        for _ in range(MOST_STEPS):
            self.check_recovery()
            if self.run.ended_at is not None:
                assert not self.outstanding
                return self.journal[-1]
            moves = self.moves()
            if waiting and random.random() < 0.25:
                getattr(self, waiting.pop(0))()
            elif self.paused and (not moves or random.random() < 0.2):
                self.resume()
            else:
                assert moves, "the run is stuck"
                random.choice(moves)()
        raise AssertionError("the run does not end")

    def moves(self):
        outcomes = ((command, self._outcome(command)) for command in self.outstanding)
        moves = [lambda pair=pair: self.resolve(*pair) for pair in outcomes if pair[1] is not None]
        return [*moves, self.pass_time] if self._timers() else moves

    def record(self, *events):
        self._take(self.scheduler.record(events, self.now))

    def resolve(self, command, outcome):
        del self.outstanding[command]
        self._take(self.scheduler.resolve(command, outcome, self.now))

    def pass_time(self):
        self.now = min(timer.at for timer in self._timers())
        while due := [timer for timer in self._timers() if timer.at <= self.now]:
            self.resolve(due[0], Outcome())

    def pause(self):
        if not (self.paused or self.stopped):
            self.paused = True
            self.record(Event(EventType.RUN_PAUSED))

    def resume(self):
        self.paused = False
        self.record(Event(EventType.RUN_RESUMED))

    def stop(self):
        if not self.stopped:
            self.paused, self.stopped = False, True
            self.record(Event(EventType.RUN_STOPPING, error=failure("ECANCELED", "stopped")))

    def restart(self):
        """Go on from the journal alone."""
        self.scheduler, decision = self._recovered()
        self.outstanding, self.withdrawn = dict(decision.issued), []

    def answer_late(self):
        for command in self.withdrawn:
            if command not in self.outstanding:
                decision = self.scheduler.resolve(command, Outcome("late"), self.now)
                assert decision == Decision()

    def check_recovery(self):
        _, decision = self._recovered()
        assert not decision.events
        assert sorted(map(_described, decision.issued)) == sorted(map(_described, self.outstanding))

    def _recovered(self):
        scheduler = Scheduler(fold("run", self.plan, map(replace, self.journal)))
        return scheduler, scheduler.record((), self.now)

    def _timers(self):
        return [command for command in self.outstanding if isinstance(command, Timer)]

    def _outcome(self, command):
        if isinstance(command, Timer | Interrupt):
            return None
        outcome = self.world(command)
        if outcome is None and Interrupt(command.subject, None) in self.outstanding:
            return Outcome(error=failure("EEXEC", "killed"))
        return outcome

    def _take(self, decision):
        for event in decision.events:
            assert event.seq == len(self.journal) + 1
            assert event.kind not in (EventType.NODE_STARTED, EventType.WORKTREE_OPENING) or not (
                self.paused or self.stopped
            )
            self.journal.append(event)
        for command in decision.withdrawn:
            assert not _is_process(command), "a process is interrupted, never abandoned"
            del self.outstanding[command]
            self.withdrawn.append(command)
        for command in decision.issued:
            assert command not in self.outstanding
            self.outstanding[command] = None
            if isinstance(command, Execute):
                attempt = (command.subject.instance.address, command.subject.id)
                assert attempt not in self.executed
                self.executed.append(attempt)
        assert sum(map(_waits_for_a_slot, self.outstanding)) <= self.plan.max_parallel
        for whole in self.run.instances.values():
            if whole.layer is Layer.ITEMS and (most := whole.step.policy.for_each.parallel):
                assert sum(not item.ended for item in whole.members) <= most


def _is_process(command):
    if not isinstance(command, Execute):
        return False
    return command.subject.task != "work" or command.subject.instance.step.traits.lane == "process"


def _waits_for_a_slot(command):
    return _is_process(command) and command.subject.task != "commit"


def _described(command):
    """A command, in terms that do not depend on which fold its subject came from."""
    subject = command.subject
    name = getattr(subject, "address", None) or getattr(subject, "id", None)
    return repr((type(command), name, command.then, getattr(command, "at", None), getattr(command, "failed", None)))
