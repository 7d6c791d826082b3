"""Reading a YAML or JSON file that holds one mapping."""

import os
from collections.abc import Callable

from foxflow.model.config import Limits
from foxflow.model.decoding import decode_text
from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.yaml_reader import Document, read_yaml
from foxflow.model.language import KeyPath
from foxflow.model.settings import Problem, validation_error


def read_mapping(
    path: str, shown: str, limits: Limits, expected: str, verbatim: Callable[[KeyPath], bool] = lambda _: False
) -> Document:
    """Read a file whose top level is a mapping.

    An error is a problem with the file's `shown` name and a line. `expected` says what such a file looks like.
    """
    try:
        if not os.path.isfile(path):
            raise FoxflowError("ENOTFOUND", "there is no such file", {"line": 1})
        with open(path, "rb") as file:
            text = decode_text(file.read(limits.file_size + 4))
        document = read_yaml(text, size=limits.file_size, depth=limits.value_depth, verbatim=verbatim)
        if not isinstance(document.value, dict):
            raise FoxflowError("EPARSE", expected, {"line": 1})
    except FoxflowError as error:
        raise validation_error([Problem((), error.message, error.code, shown, error.details["line"])]) from None
    except OSError as error:
        raise validation_error([Problem((), f"the file cannot be read: {error.strerror}", "EIO", shown, 1)]) from None
    return document
