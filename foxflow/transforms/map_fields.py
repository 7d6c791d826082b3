"""`map_fields`: an object with some of its fields renamed."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language
from foxflow.model.values import Json
from foxflow.transforms.base import Transform, TransformContext
from foxflow.transforms.wording import excerpt, kind_of


@dataclass(frozen=True)
class MapFields(Transform):
    mapping: Annotated[dict[str, str], Language.LITERAL]

    def __post_init__(self) -> None:
        for name, count in Counter(self.mapping.values()).items():
            if count > 1:
                raise ValueError(f"mapping gives {count} fields the name {name!r}; each needs its own")

    def apply(self, data: Json, context: TransformContext) -> Json:
        """Fields keep their places. A renamed one replaces a field that already had the name."""
        if not isinstance(data, dict):
            raise FoxflowError(
                "EPARSE", f"map_fields needs an object, and the data is {kind_of(data)}: {excerpt(data)}"
            )
        replaced = {new for old, new in self.mapping.items() if old in data} - self.mapping.keys()
        return {self.mapping.get(name, name): value for name, value in data.items() if name not in replaced}
