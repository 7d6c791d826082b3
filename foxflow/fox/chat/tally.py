"""An audience that keeps count, and leaves stdout to the envelope."""

import click

from foxflow.executors.agents.adapter import Denied, Note, Spent
from foxflow.fox.audience import Audience
from foxflow.model.usage import Usage
from foxflow.model.values import replace_surrogates
from foxflow.terminal.text import plain_text


class Tally(Audience):
    usage = Usage()

    def tell(self, note: Note) -> None:
        match note:
            case Spent(usage):
                self.usage = self.usage.plus(usage)
            case Denied(tool, command):
                self.remark(f"denied: {command or tool}")

    def remark(self, text: str) -> None:
        click.echo(f"fox: {plain_text(replace_surrogates(text))}", err=True)
