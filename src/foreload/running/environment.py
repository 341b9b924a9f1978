"""Secrets: `${NAME}` in the file takes a variable's value, which no message may then show."""

import os
import re
from dataclasses import dataclass, field
from typing import NewType
from urllib.parse import quote, unquote

from foreload.errors import InputError

Address = NewType("Address", str)  # May hold `${NAME}`, and must for a URL's password.
Secret = NewType("Secret", str)  # Must hold one.

SHORTEST_MASKED = 4  # A shorter value is part of too many words.

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r"://[^:/]*:(.+)@|(?:password|pwd)=([^&;]+)", re.IGNORECASE)
_FROM_ENVIRONMENT = "Secrets come from the environment: write ${NAME} in place of"


@dataclass(eq=False, repr=False)
class Environment:
    """The variables that a file has used."""

    _shown: dict[str, str] = field(default_factory=dict)

    def address(self, text: str) -> str:
        passwords = [found.span(found.lastindex or 0) for found in _PASSWORD.finditer(text)]
        if not all(_VARIABLE.fullmatch(text, *span) for span in passwords):
            raise InputError(f"{_FROM_ENVIRONMENT} its password.")

        def value(found: re.Match[str]) -> str:
            if not (given := os.environ.get(found[1], "").strip()):
                raise InputError(f"The environment has no {found[1]}.")
            inner = [match[1] or match[2] for match in _PASSWORD.finditer(given)]
            for form in (given, quote(given, safe=""), *inner, *map(unquote, inner)):
                self._shown[form] = found[0]
            return quote(given, safe="") if found.span() in passwords else given

        return _VARIABLE.sub(value, text)

    def secret(self, text: str) -> str:
        if not _VARIABLE.search(text):
            raise InputError(f"{_FROM_ENVIRONMENT} it.")
        return self.address(text)

    def masked(self, text: str) -> str:
        """`text` with each variable's name in place of its value."""
        forms = sorted((f for f in self._shown if len(f) >= SHORTEST_MASKED), key=len, reverse=True)
        pattern = "|".join(map(re.escape, forms))
        return re.sub(pattern, lambda found: self._shown[found[0]], text) if forms else text
