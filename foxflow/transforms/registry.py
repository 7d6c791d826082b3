"""Every transform, by the name that flows use."""

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.plugins import find_plugin, plugin_names
from foxflow.transforms.base import Transform
from foxflow.transforms.file_write import FileWrite
from foxflow.transforms.jq_filter import JqFilter
from foxflow.transforms.map_fields import MapFields
from foxflow.transforms.passthrough import Passthrough
from foxflow.transforms.plugged import shape_of
from foxflow.transforms.regex_extract import RegexExtract
from foxflow.transforms.split_lines import SplitLines
from foxflow.transforms.template import Template

TRANSFORMS: dict[str, type[Transform]] = {
    "passthrough": Passthrough,
    "jq_filter": JqFilter,
    "regex_extract": RegexExtract,
    "template": Template,
    "split_lines": SplitLines,
    "map_fields": MapFields,
    "file_write": FileWrite,
}


def transform_named(name: str) -> type[Transform]:
    if name in TRANSFORMS:
        return TRANSFORMS[name]
    if plugin := find_plugin("transform", name):
        return shape_of(plugin)
    raise FoxflowError("EARG", f"unknown transform {name!r}{suggest(name, [*TRANSFORMS, *plugin_names('transform')])}")
