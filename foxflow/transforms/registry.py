"""Every transform, by the name that flows use."""

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.plugins import find_plugin, plugin_names
from foxflow.transforms.base import Transform
from foxflow.transforms.builtin import MapFields, Passthrough, RegexExtract, SplitLines, Template
from foxflow.transforms.file_write import FileWrite
from foxflow.transforms.jq_filter import JqFilter
from foxflow.transforms.plugins import plugin_transform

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
    """Return the class of a built-in or a plugin's transform. Raises `EARG` for an unknown name."""
    if name in TRANSFORMS:
        return TRANSFORMS[name]
    if plugin := find_plugin("transform", name):
        return plugin_transform(plugin)
    raise FoxflowError("EARG", f"unknown transform {name!r}{suggest(name, [*TRANSFORMS, *plugin_names('transform')])}")
