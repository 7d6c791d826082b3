"""Starting one turn of a CLI, in whichever way it is run, and seeing it to its end."""

import os

from foxflow.executors.agents.adapter import PUSH_PREFIX, Launch, Turn
from foxflow.executors.agents.controls import controls_in
from foxflow.executors.agents.headless import Headless
from foxflow.executors.agents.mailbox import Mailbox
from foxflow.executors.agents.program import Program, as_argument, with_prompt
from foxflow.executors.agents.registry import Cli
from foxflow.executors.agents.reply import Reply
from foxflow.executors.agents.settings import Agent
from foxflow.executors.agents.spending import declare
from foxflow.executors.process import Process, Processes
from foxflow.executors.progress import log_notice
from foxflow.model.usage import Usage


class TurnRunner:
    def __init__(self, cli: Cli, model: str | None, agent: Agent, processes: Processes) -> None:
        self.cli = cli
        self.model = model or cli.entry.model
        self.is_headless = cli.adapter is not None and not agent.interactive
        self.resumes = bool(self.is_headless and cli.adapter and cli.adapter.resumes)
        self._agent = agent
        self._processes = processes

    async def turn(self, prompt: str, reply: Reply, session: str | None, spent: Usage, notice: str | None) -> None:
        """Fills in `reply`. Raises only if the turn could not start, or the attempt is being stopped."""
        cli, agent, processes = self.cli, self._agent, self._processes
        directory = os.path.join(processes.directory, f"turn-{processes.turns}")
        path = processes.env["FOXFLOW_PROMPT_FILE"] = processes.file(os.path.join(directory, "prompt.md"), prompt)
        mailbox, adapter = Mailbox(processes.context), None
        if cli.adapter:
            adapter = cli.adapter(self._describe(session, spent, directory, mailbox))
            launch = adapter.headless() if self.is_headless else adapter.interactive(as_argument(prompt, path))
        else:
            launch = Launch(with_prompt([*cli.command, *self._flags()], prompt, path)[1:])
        for name, text in launch.files.items():
            os.chmod(processes.file(os.path.join(directory, name), text), 0o700 if text.startswith("#!") else 0o600)
        process = await processes.start(
            [*(cli.command if adapter else cli.command[:1]), *launch.arguments],
            stdin=path if self.is_headless else None,
            terminal=True,
            env=launch.env,
            bell=mailbox.open() if adapter and adapter.sandboxed else None,
        )
        process.idle_timeout = agent.idle_timeout
        self._introduce(process, notice)
        if adapter and self.is_headless:
            await Headless(adapter, process, reply).follow(
                lambda: declare(processes.context, process.turn, cli.name, reply.model or self.model, reply.usage)
            )
        elif agent.output_mode == "ask":
            await Program(process, reply).question(agent.ask)
        else:
            await Program(process, reply).follow(whole=agent.output_mode == "session_summary")
        self._read_exit(process, reply)

    def _describe(self, session: str | None, spent: Usage, directory: str, mailbox: Mailbox) -> Turn:
        agent, context = self._agent, self._processes.context
        pushes = agent.output_mode == "push"
        return Turn(
            model=self.model,
            permissions=agent.permissions,
            allow=[PUSH_PREFIX, *agent.allow],
            session=session,
            spent=spent,
            cwd=self._processes.cwd,
            env=self._processes.env,
            directory=directory,
            mailbox=mailbox.directory,
            pushes=pushes,
            schema=context.policy.schema if pushes else None,
            controls=controls_in(vars(agent)),
            config=context.run.config,
            secrets=list(context.run.mask.declared),
            project=context.run.project,
        )

    def _flags(self) -> list[str]:
        entry = self.cli.entry
        model = [word.replace("{model}", self.model) for word in entry.model_flags] if self.model else []
        return [*entry.permissions.get(self._agent.permissions, ()), *model]

    def _introduce(self, process: Process, notice: str | None) -> None:
        agent, name = self._agent, self.cli.name
        held = not self.cli.objection(agent.permissions, agent.allow)
        level = f"permissions: {agent.permissions}" if held else "with no limits of foxflow's"
        text = f"{name}, {self.model or 'its default model'}, {level}"
        if agent.cli_cmd is None:
            log_notice(
                process,
                {
                    "type": "agent",
                    "text": text,
                    "headless": self.is_headless,
                    "agent": name,
                    "model": self.model,
                    "permissions": agent.permissions if held else None,
                },
            )
        if notice:
            log_notice(process, {"type": "notice", "text": notice})

    def _read_exit(self, process: Process, reply: Reply) -> None:
        if process.exit is None:
            return
        if process.exit.dismissed:  # for an obstacle, or for staying on after its push
            reply.exit_code = process.exit.code
            return
        reply.exit_code = process.ran(terminal=reply.terminal).code
        if reply.exit_code and self.is_headless and not reply.failure:
            reply.failure = f"it {process.exit}"
