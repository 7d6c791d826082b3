"""Checking JSON against a declared type, strictly: no key may be unknown or missing, and nothing is converted."""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict


def mismatches(value, declared, path="$"):
    """List each place where `value` is not of the type `declared`."""
    origin, args = get_origin(declared), get_args(declared)
    if is_typeddict(declared) and isinstance(value, dict):
        return _mismatched_keys(value, declared, path)
    if origin in (Union, UnionType):
        return min((mismatches(value, member, path) for member in args), key=len)
    if origin is dict and isinstance(value, dict):
        return [found for key, each in value.items() for found in mismatches(each, args[1], f"{path}.{key}")]
    if origin is list and isinstance(value, list):
        return [found for each in value for found in mismatches(each, args[0], f"{path}[]")]
    if origin is tuple and isinstance(value, list) and len(value) == len(args):
        return [found for each, arg in zip(value, args, strict=True) for found in mismatches(each, arg, f"{path}[]")]
    if origin is Literal:
        fits = value in args
    else:
        fits = declared is Any or type(value) in {float: (float, int), None: (NoneType,)}.get(declared, (declared,))
    return [] if fits else [f"{path} is {value!r}, not {declared}"]


def _mismatched_keys(value, declared, path):
    hints = get_type_hints(declared)
    return [
        *(f"{path}.{key} is unknown" for key in value.keys() - hints.keys()),
        *(f"{path}.{key} is missing" for key in declared.__required_keys__ - value.keys()),
        *(
            found
            for key in hints.keys() & value.keys()
            for found in mismatches(value[key], hints[key], f"{path}.{key}")
        ),
    ]
