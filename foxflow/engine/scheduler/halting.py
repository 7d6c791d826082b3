"""The part of the fold that marks a subject, and everything under it, as being stopped. The first reason stands."""

from foxflow.engine.scheduler import tree
from foxflow.engine.scheduler.state import Attempt, Instance, Scope
from foxflow.model.errors import Failure


def halt_scope(scope: Scope, error: Failure) -> None:
    scope.halt = scope.halt or error
    for instance in scope.nodes.values():
        halt_instance(instance, error)


def halt_instance(instance: Instance, error: Failure) -> None:
    if instance.in_transit:
        tree.settle(instance)
    if not instance.ended:
        instance.halt = instance.halt or error
        for member in instance.members:
            halt_instance(member, error)
    if instance.attempt:
        halt_attempt(instance.attempt, error)
    instance.scope.run.touch(instance)


def halt_attempt(attempt: Attempt, error: Failure) -> None:
    if attempt.halt is None:
        attempt.halt = error
        if attempt.instance.inner:
            halt_scope(attempt.instance.inner, error)
        attempt.instance.scope.run.touch(attempt)
