"""The families of responses. Each is a folder, and a line below."""

from lcasim.families.count import Count
from lcasim.families.family import Family
from lcasim.families.nominal import Nominal
from lcasim.families.normal import Normal
from lcasim.families.ordinal import Ordinal

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Nominal(),
        Ordinal(),
        Count(),
        Normal(),
    )
}


def family_for(reading: str) -> Family:
    """The usual family for a column that is read in this way."""
    return next(family for family in FAMILIES.values() if family.reading == reading)
