"""What a JSON Schema rules out."""

from foxflow.model.language import KeyPath
from foxflow.model.values import Json


def lacking_field(schema: Json, path: KeyPath) -> tuple[str, list[str]] | None:
    """The first field on the path that a closed object cannot have, with the fields that it can."""
    for key in path:
        if not isinstance(schema, dict):
            return None
        if isinstance(key, int):
            schema = None if "prefixItems" in schema else schema.get("items")
            continue
        fields = schema.get("properties", {})
        if not isinstance(fields, dict):
            return None
        if key not in fields and schema.get("additionalProperties") is False and "patternProperties" not in schema:
            return key, list(fields)
        schema = fields.get(key)
    return None
