"""Checked, unchangeable settings, whether they come from a call, a config or a model file."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from retivas.errors import UsageError, unknown

_DEMANDS = {
    **dict.fromkeys(("float_parsing", "float_type", "finite_number"), "must be a number"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "must be true or false"),
    **dict.fromkeys(("tuple_type", "list_type"), "must be a list of values"),
    **dict.fromkeys(("enum", "literal_error"), "must be {expected}"),
    **dict.fromkeys(("missing", "string_too_short"), "needs a value"),
    "string_type": "must be text",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be below {lt:g}",
    "less_than_equal": "must be at most {le:g}",
    "too_long": "may have at most {max_length} values",
    "value_error": "{error}",
}
"""By pydantic's type of error, whose own messages speak of Python's types."""


class Settings(BaseModel):
    """Subclasses declare each setting once, with its default, its range and its description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, object]) -> Self:
        """Build the settings, or raise a `UsageError` that says what to change."""
        for name in values:
            if name not in cls.model_fields:
                raise UsageError(unknown("setting", name, list(cls.model_fields)))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = dict.fromkeys(map(_in_plain_words, error.errors()))
            raise UsageError("; ".join(faults)) from None

    @classmethod
    def part_of(cls, settings: Settings, **changes: object) -> Self:
        """This class's share of some wider settings, with any changes."""
        return cls.checked(settings.model_dump(include=set(cls.model_fields)) | changes)


def _in_plain_words(fault: ErrorDetails) -> str:
    kind = "missing" if fault["input"] is None else fault["type"]
    demand = _DEMANDS[kind].format(**fault.get("ctx", {})) if kind in _DEMANDS else fault["msg"]
    name = ".".join(part for part in fault["loc"] if isinstance(part, str))
    return f"{name}: {demand}" if name else demand
