"""A flow as a diagram. `diagram` decides what is shown, and each notation only spells it."""

from foxflow.engine.drawing import dot, mermaid
from foxflow.engine.drawing.diagram import diagram_of
from foxflow.engine.flow_files import read_file, validate
from foxflow.executors.kind import Site
from foxflow.model.flow import Definition
from foxflow.transforms.pool import EvaluatorPool

_NOTATIONS = {"mermaid": mermaid.lines, "dot": dot.lines}


def draw(definition: Definition, notation: str) -> str:
    return "".join(f"{line}\n" for line in _NOTATIONS[notation](diagram_of(definition)))


async def draw_file(name: str, cwd: str | None, site: Site, pool: EvaluatorPool, notation: str) -> str:
    """A faulty file is refused, because its diagram would silently lack whatever is at fault."""
    await validate([name], cwd, site, pool)
    return draw((await read_file(name, cwd, site)).definition, notation)
