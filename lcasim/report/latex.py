"""Users' text as LaTeX that compiles, under pdfLaTeX too."""

import unicodedata
from string import ascii_letters

_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    **{special: f"\\{special}" for special in "&%$#_{}"},
}
_GREEK = (
    r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi \rho \varsigma "
    r"\sigma \tau \upsilon \phi \chi \psi \omega"
)
_GREEK_CAPITALS = (
    r"A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P \Sigma \Sigma T \Upsilon \Phi X \Psi \Omega"
)
_FORMULAS = {
    **dict(zip(map(chr, range(0x3B1, 0x3CA)), _GREEK.split(), strict=True)),
    **dict(zip(map(chr, range(0x391, 0x3AA)), _GREEK_CAPITALS.split(), strict=True)),
    **dict(zip("\u2264\u2265\u2260\u2248\u2212", (r"\leq", r"\geq", r"\neq", r"\approx", "-"), strict=True)),
    **{chr(0x2080 + digit): f"{{}}_{digit}" for digit in range(10)},
}
# What pdfLaTeX takes as it is, with its default fonts: these, and a letter with one of these accents.
_KNOWN = "ßæÆøØœŒłŁ¹²³±\u00d7÷°\u00b5·§£€\u2013\u2014\u2018\u2019\u201c\u201d\u2026"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0306\u0307\u0308\u030a\u030b\u030c\u0327"


def latex_text(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character in _FORMULAS:
        return f"${_FORMULAS[character]}$"
    letter, *accents = list(unicodedata.normalize("NFD", character))
    accented = letter in ascii_letters and ord(character) < 0x180 and set(accents) <= set(_ACCENTS)
    if " " <= character <= "~" or character in _KNOWN or accented:
        return character
    code = f"U+{ord(character):04X}"
    # XeLaTeX and LuaLaTeX, which alone define \Umathchar, can set any character that the font has.
    return rf"{{\ifdefined\Umathchar {character}\else({code})\fi}}" if character.isprintable() else f"({code})"
