"""The RPC protocol: each method with its parameters and its result, and JSON-RPC framing.

`methods.py` declares every method once. Its types are in the module of its subject: `flows`, `runs`, `inspection`,
`terminals`, `triggers` or `workspace`. Parameters are a frozen `Settings` dataclass, which the daemon validates. A
result or a notification is a `TypedDict` that describes its JSON exactly. Only users' data is `Json`.

To declare a method, add its types, and then in `methods.py`:

    FLOW_COST = Method("flow.cost", "Return a run's cost.", lambda: fields.RunParams, lambda: inspection.RunCost)

To call it, pass the fields of its parameters by name. mypy checks them, and knows the result:

    cost = client.call(methods.FLOW_COST, run="review")

A field that is named after a keyword ends in `_`, which is not sent: `from_` is `from` on the wire.

`client.stream` does the same for a `StreamingMethod`, and yields its notifications.

To serve it, register a handler against the `Method[..., Params, Result]`: it takes `Params` and returns `Result`. The
daemon finds a request's method in `methods.METHODS`, and loads the request's parameters as its `params_type`.

Tests fail until a new method has a handler, a command, an entry in `docs/rpc.md` (run `make docs`), and a call in
`tests/protocol/test_results.py`.

The subject modules import pydantic, which a command has no time for. So `methods.py` names their types only inside
lambdas, and code that a command runs imports them under `TYPE_CHECKING`.
"""

SOCKET = "daemon.sock"
