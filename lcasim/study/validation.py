"""Checks values against the schema, and words pydantic's faults for users."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError

from lcasim.study.document import Place, StudyError, dump, scalar
from lcasim.study.sections import Section

Validated = TypeVar("Validated", bound=Section)

_EXPECTED = {
    "float_type": "a number",
    "finite_number": "a finite number",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "string_type": "a name",
    "list_type": "a list in brackets",
    "dict_type": "keys with values",
    "model_type": "keys with values",
    "too_short": "at least one entry",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "at least {ge:,.0f}",
    "less_than": "less than {lt:g}",
    "less_than_equal": "at most {le:,.0f}",
    "literal_error": "{expected}",
}
_OTHER_WORDS = {
    "r3step": "Mplus's R3STEP is ml.",
    "slope": "A growth curve's slope is called linear.",
    "rasch": "For a Rasch model, write loadings: unit.",
    "gdina": "G-DINA is the same model as lcdm.",
    "g_dina": "G-DINA is the same model as lcdm.",
    "none": "Leave the key out for its default, or write [] for an empty list.",
}


def validated(section: type[Validated], given: Any) -> Validated:
    """Raises StudyError for the first fault, in a user's words."""
    try:
        return section.model_validate(given)
    except ValidationError as error:
        faults = [(_place(fault["loc"], given), fault) for fault in error.errors()]
    place, first = faults[0]
    if first["type"] == "missing":
        raise StudyError(place, f"the key {first['loc'][-1]} is missing. Add it.")
    if first["type"] == "value_error":
        key, message = first["ctx"]["error"].args
        raise StudyError((*place, key), message)
    # A value that may take several forms fails once for each; the deepest fault is the form that was meant.
    place = max((deeper for deeper, _ in faults if deeper[: len(place)] == place), key=len)
    here = [fault for at, fault in faults if at == place]
    here = [fault for fault in here if "_than" in fault["type"]] or here
    expected = [_EXPECTED.get(fault["type"], fault["msg"]).format(**fault.get("ctx", {})) for fault in here]
    found = here[0]["input"]
    raise StudyError(
        place,
        f"expected {' or '.join(dict.fromkeys(expected))}, but found {dump(found, inline=True)[:60]}. {_hint(found)}",
    )


def _place(location: Place, given: Any) -> Place:
    """A pydantic location without the steps that name a type and not a key."""
    place: list[str | int] = []
    for step in location:
        if isinstance(given, dict):
            given = {key.lower(): value for key, value in given.items()} | given
        steps = given if isinstance(given, dict) else range(len(given)) if isinstance(given, list) else ()
        if step in steps:
            place.append(step)
            given = given[step]
    return tuple(place)


def _hint(found: Any) -> str:
    if isinstance(found, str) and re.fullmatch(r"-?[1-9]\d{0,2}([,_]\d{3})+", found):
        return f"Write {re.sub('[,_]', '', found)}."
    if isinstance(found, str) and re.fullmatch(r"[-\d.]+( +[-\d.]+)+", found):
        return "Put commas between numbers, and no spaces inside one."
    if isinstance(found, str) and found.lower() in _OTHER_WORDS:
        return _OTHER_WORDS[found.lower()]
    if isinstance(found, str) and re.fullmatch(r"-?\d+,\d+", found):
        return f"Write {found.replace(',', '.')}."
    if isinstance(found, str) and re.fullmatch(r"[\d.]+ ?%", found):
        return "Write a percentage as a share, such as 0.1."
    if isinstance(found, str):
        return "Remove the quotes." if scalar(found) != found else "Correct it, or write $name for a factor's value."
    return "Correct the value."
