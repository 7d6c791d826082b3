"""`transform` nodes."""

from collections.abc import Iterator

from foxflow.executors.kind import Kind, Site
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import has_template
from foxflow.model.policy import Policy
from foxflow.model.settings import Invalid, Problem, load
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object
from foxflow.transforms.base import Context, Transform
from foxflow.transforms.table import TRANSFORMS, transform_named


class TransformKind(Kind[Transform]):
    shapes = tuple(TRANSFORMS.values())

    def read(self, config: Object) -> tuple[type[Transform], Object]:
        settings = dict(config)
        shape, nested = find_transform(settings.pop("transform", None)), settings.pop("config", {})
        if not isinstance(nested, dict):
            raise Invalid(Problem(("config",), "should be an object"))
        if twice := settings.keys() & nested.keys():
            raise Invalid(Problem((min(twice),), "is given both here and under `config`"))
        return shape, settings | nested

    def is_self_contained(self, config: Object) -> bool:
        return self.read(config)[0].pure

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        """It has no timeout here: the evaluator keeps the time, so that waiting for one does not count."""
        return Traits("compute", pure=self.read(config)[0].pure)

    def review(self, config: Object, site: Site) -> Iterator[Problem]:
        shape, settings = self.read(config)
        if not shape.pure and not has_template(settings):
            try:
                load(shape, settings).preflight(str(site.workspace))
            except FoxflowError as error:
                yield Problem((), error.message, error.code)

    async def execute(self, settings: Transform, work: Work) -> Json:
        if not settings.pure:
            await work.run.committed()
        context = Context(work.root, work.names.get("env", {}))
        return await work.run.evaluator.transform(settings, work.data, context, work.policy.timeout)


def find_transform(name: Json) -> type[Transform]:
    if name is None:
        raise Invalid(Problem(("transform",), f"is required{suggest('', TRANSFORMS)}"))
    try:
        return transform_named(str(name))
    except FoxflowError as error:
        raise Invalid(Problem(("transform",), error.message, error.code)) from None
