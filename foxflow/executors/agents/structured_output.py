"""Which schemas can be given to a CLI's own structured output. One that a provider refuses would fail the turn."""

from foxflow.model.values import Json

_KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", "enum", "description", "title"}


def is_plain_schema(schema: Json, *, closed: bool) -> bool:
    """Say whether this is an object's schema, in only the keywords that every provider knows.

    With `closed`, each object must also require all of its keys and admit no others, as OpenAI's strict mode demands.
    """
    return isinstance(schema, dict) and schema.get("type") == "object" and _is_plain(schema, closed)


def _is_plain(schema: Json, closed: bool) -> bool:
    if not isinstance(schema, dict) or schema.keys() - _KEYWORDS or not isinstance(schema.get("type"), str):
        return False
    if schema["type"] == "array":
        return _is_plain(schema.get("items"), closed)
    if schema["type"] != "object":
        return True
    properties, others = schema.get("properties", {}), schema.get("additionalProperties", True)
    is_closed = others is False and set(schema.get("required", ())) == properties.keys()
    fits = is_closed if closed else isinstance(others, bool)
    return fits and all(_is_plain(each, closed) for each in properties.values())
