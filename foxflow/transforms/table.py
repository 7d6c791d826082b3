"""Every transform, by the name that flows use."""

from foxflow.transforms.base import Transform
from foxflow.transforms.file_write import FileWrite
from foxflow.transforms.jq_filter import JqFilter
from foxflow.transforms.map_fields import MapFields
from foxflow.transforms.passthrough import Passthrough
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
