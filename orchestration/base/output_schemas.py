"""The JSON schema that a stage or an author declares for its output."""

from typing import Any

from orchestration.text.words import clip

_ANNOTATIONS = (
    "$schema",
    "$id",
    "$defs",
    "$comment",
    "definitions",
    "title",
    "description",
    "examples",
    "then",
    "else",
)


def check(schema: dict[str, Any]) -> dict[str, Any]:
    # Imported here, as in `problem_with`: it is slow to load, and few classrooms declare an output.
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"This is no JSON schema: {error.message} (at {error.json_path})") from error
    if unknown := sorted(schema.keys() - {*Draft202012Validator.VALIDATORS, *_ANNOTATIONS}):
        example = f"{{properties: {{{unknown[0]}: {{type: number}}}}, required: [{unknown[0]}]}}"
        raise ValueError(f"“{unknown[0]}” means nothing in a JSON schema. Write fields as {example}")
    if schema.get("type", "object") != "object":
        raise ValueError("An output is a JSON object. Use `type: object`, and put the rest under `properties`")
    return {"type": "object", **schema}


def problem_with(value: Any, schema: dict[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With an empty registry, a `$ref` to an address is never fetched.
        errors = list(Draft202012Validator(schema, registry=Registry()).iter_errors(value))
    except (Unresolvable, RecursionError):
        return "the schema has a `$ref` that cannot be followed"
    return (
        "; ".join(f"{error.json_path[2:] or 'the object'}: {clip(error.message, 200)}" for error in errors[:5]) or None
    )
