import random

from foxflow.model.errors import FoxflowError

WORDS = [
    ".",
    ".a",
    ".list",
    ".n",
    "$",
    "$x",
    "$x :=",
    "$x =",
    "$k, $x :=",
    "if",
    "else",
    "range",
    "with",
    "end",
    "|",
    "(",
    ")",
]
WORDS += [
    "index",
    "len",
    "printf",
    "eq",
    "lt",
    "and",
    "not",
    "nil",
    "true",
    "-1",
    "1.5",
    "0x",
    "1e999",
    "9" * 5000,
    "'a'",
    "`",
]
WORDS += ['"%d %*s"', '"%"', '"\\x"', '"', "/*", "*/", "-", "}}{{", "}}{{end}}{{", "define", "\0", "²"]


def test_any_text_gives_a_value_or_an_error_of_its_authors(evaluator):
    chance, outcomes = random.Random(0), {}
    for _ in range(2000):
        action = " ".join(chance.choices(WORDS, k=chance.randrange(5)))
        source = "{{.n}}{{" + action + chance.choice(["}}", "}}{{end}}", ""])
        try:
            evaluator.render(source, {"a": {"b": None}, "list": [1, "x"], "n": 2})
            outcomes["ok"] = source
        except FoxflowError as error:
            outcomes[error.code] = source
    assert outcomes.keys() == {"ok", "EPARSE"}, outcomes
