"""An audience that keeps count, and leaves stdout to the envelope."""

import click

from foxflow.executors.agents.adapter import Denied, Note, Spent
from foxflow.executors.terminal_text import plain
from foxflow.harness.audience import Audience
from foxflow.model.usage import Usage
from foxflow.model.values import mend


class Tally(Audience):
    usage = Usage()

    def tell(self, note: Note) -> None:
        match note:
            case Spent(usage):
                self.usage = self.usage.plus(usage)
            case Denied(tool, command):
                self.remark(f"denied: {command or tool}")

    def remark(self, text: str) -> None:
        click.echo(f"fox: {plain(mend(text))}", err=True)
