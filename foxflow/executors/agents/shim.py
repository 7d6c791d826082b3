"""The `foxflow` on an agent's PATH, which is this very installation."""

import os
import shlex

from foxflow.executors.process import Processes
from foxflow.keeper.launch import module_command


def install_shim(processes: Processes) -> str:
    """Gives the directory to put on PATH."""
    directory = os.path.join(processes.directory, "bin")
    if os.pathsep in directory:  # PATH cannot quote its separator
        directory = os.path.join(processes.context.run.workspace.make_socket_directory(), "bin")
    script = f'#!/bin/sh\nexec {shlex.join(module_command("foxflow"))} "$@"\n'
    os.chmod(processes.file(os.path.join(directory, "foxflow"), script), 0o700)
    return directory
