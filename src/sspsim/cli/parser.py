"""An argument parser whose errors are BadInput, and that suggests the flag that was meant."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from sspsim import spelling
from sspsim.native import BadInput


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares it.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see '{self.prog} --help'")

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        flags = [flag for action in self._actions for flag in action.option_strings]
        options, extra = self.parse_known_args(words)
        if extra and extra[0].startswith("-"):
            flag = extra[0].partition("=")[0]
            raise BadInput(
                f"unknown flag {flag!r}; {spelling.advice(flag, flags, f'{self.prog} --help')}"
            )
        if extra:
            self.error(f"unexpected argument {extra[0]!r} (a guest's arguments follow --)")
        return options


# Adds a command, given its name, its purpose and its usage line, and returns its parser.
AddCommand = Callable[[str, str, str], Parser]
