"""The results of tests."""

from foxflow.model.values import Object
from foxflow.terminal.console import duration, say, text


def result(test: Object) -> None:
    mark = text("✓ ", "green") if test["passed"] else text("✗ ", "red")
    name = "" if test["case"] is None else f": {test['case']}"
    say(mark, text(test["file"], "bold"), name, text(f"  {duration(test['duration_ms'])}", "dim"))
    for problem in test["problems"]:
        say(text(f"    {problem['file']}:{problem['line']}: ", "dim"), problem["message"])


def summary(report: Object) -> None:
    say(text(f"{report['passed']:,} test{'' if report['passed'] == 1 else 's'} passed", "green"))
