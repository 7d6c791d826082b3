"""The protocol is held by running keepers, so it changes only together with `PROTOCOL`."""

import ast
import asyncio
import inspect
import json
import weakref

from foxflow.keeper import PROTOCOL, messages
from foxflow.keeper.child import Child
from foxflow.keeper.server import Keeper
from foxflow.model.workspace import Workspace

OPERATIONS = {
    "hello": "command",
    "goodbye": "wake_at",
    "summon": "command",
    "hold": "group value",
    "drop": "group",
    "start": "group attempt turn process",
    "watch": "group attempt turn beyond timeout",
    "type_line": "group attempt turn key line",
    "dismiss": "group attempt turn grace",
    "stop": "group attempt grace",
    "sweep": "group grace",
    "release": "group attempt",
    "observe": "group attempt beyond",
    "press": "group attempt keys stroke",
    "resize": "group attempt rows columns",
}
OBJECTS = {
    messages.KeeperRequest: "id op args",
    messages.KeeperResponse: "id result error",
    messages.HeldGroup: "value attempts",
    messages.Greeting: "protocol instance pid groups suspensions",
    messages.RecordingSpec: "path limit secrets",
    messages.ProcessSpec: "argv cwd env stdin text spool spool_limit recording bell umask",
    messages.ExitStatus: "code error lost_output stopped dismissed",
    messages.ProcessStatus: "sizes rings silence exit",
}


def test_the_names_on_the_wire_are_those_of_protocol_3():
    declared = {
        node.name: " ".join(argument.arg for argument in node.args.kwonlyargs)
        for node in ast.parse(inspect.getsource(messages)).body
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }
    assert (PROTOCOL, declared) == (3, OPERATIONS)
    assert {each: " ".join(each.__annotations__) for each in OBJECTS} == OBJECTS


def test_every_operation_has_a_handler(tmp_path):
    handled = dict(Keeper(Workspace(str(tmp_path)))._handlers(None))
    assert handled.keys() == {each for each in vars(messages).values() if isinstance(each, messages.Operation)}


def test_the_watch_of_a_daemon_that_has_gone_is_forgotten(tmp_path):
    async def scenario():
        keeper = Keeper(Workspace(str(tmp_path)))
        connection, child, watchers = keeper._accept(), Child(lambda: None), weakref.WeakSet()

        def subscribe(watcher):
            watchers.add(watcher)
            return child.watch(None, None, watcher)

        next(iter(keeper._peers)).handlers["watch"] = lambda: subscribe
        connection.data_received(b'{"id": 1, "op": "watch", "args": {}}\n' * 3)
        assert len(watchers) == 3
        connection.connection_lost(None)
        await keeper._done.wait()
        assert len(watchers) == 0

    asyncio.run(scenario())


def test_a_request_is_plain_json():
    request = messages.summon.request(1, command=["a"])
    assert json.dumps(request) == '{"id": 1, "op": "summon", "args": {"command": ["a"]}}'
