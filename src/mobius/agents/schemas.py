"""JSON schemas in the strict form that every vendor's structured output accepts."""

from collections.abc import Mapping
from typing import Any

TEXT = {"type": "string"}


def strict_object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def list_of(item: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


def made_strict(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Every property required, no other allowed, and no defaults."""
    strict = {key: value for key, value in schema.items() if key != "default"}
    for key in strict.keys() & {"properties", "$defs"}:
        strict[key] = {name: made_strict(part) for name, part in strict[key].items()}
    if "anyOf" in strict:
        strict["anyOf"] = [made_strict(part) for part in strict["anyOf"]]
    if "items" in strict:
        strict["items"] = made_strict(strict["items"])
    return strict | strict_object(**strict["properties"]) if "properties" in strict else strict
