"""The environments in which flows were applied. Only the keeper holds them, in memory, so none reaches the disk."""

import os
from collections.abc import Collection, Mapping
from typing import TypedDict

from foxflow.engine.runtime.open_runs import STANDBY
from foxflow.keeper.client import KeeperClient


class Environment(TypedDict):
    """What a triggered run takes from whoever applied its flow."""

    env: dict[str, str]
    umask: int | None


class TriggerEnvironments:
    """An environment for each flow that has a trigger enabled, as the value of the keeper's `STANDBY` group."""

    def __init__(self, keeper: KeeperClient) -> None:
        self.is_service = False
        """Whether a service manager runs the daemon. The variables that it sets are meant for the triggers."""
        self._keeper = keeper

    def is_held(self, flow_id: str) -> bool:
        return flow_id in self._held

    def of_flow(self, flow_id: str) -> Environment:
        """Return the environment of a flow's triggers: the one that is held, else the daemon's."""
        if (held := self._held.get(flow_id)) is None:
            return Environment(env=dict(os.environ), umask=None)
        return Environment(env={**os.environ, **held["env"]}, umask=held["umask"]) if self.is_service else held

    async def update(self, flow_ids: Collection[str], given: Mapping[str, Environment]) -> None:
        """Hold the `given` environments, and forget those of all but these flows. With none, let the keeper go."""
        if flow_ids:
            environments = {**self._held, **given}
            await self._keeper.hold(STANDBY, {each: environments[each] for each in flow_ids if each in environments})
        else:
            self._keeper.drop(STANDBY)

    def release_if_empty(self) -> None:
        """Let the keeper go, unless it has an environment to hold for the next daemon."""
        if not self._held:
            self._keeper.drop(STANDBY)

    @property
    def _held(self) -> dict[str, Environment]:
        return self._keeper.groups.get(STANDBY) or {}
