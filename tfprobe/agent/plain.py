"""Reads the program's objects without running its code: no conversion, comparison, property or __getattr__."""

from __future__ import annotations

import functools
import sys
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .interrupts import tolerating

_MAX_WRAPPERS = 10
# As fields(), but quick enough for thousands of modules.
module_fields = vars(ModuleType)["__dict__"].__get__


def scalar(value: Any) -> bool | int | float | str | None:
    """A number or text of Python's or NumPy's as exactly that type. Anything else is None."""
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(type(value), (numpy.number, numpy.bool_)):
        value = numpy.generic.item(value)
    for kind, exact in ((bool, bool), (int, int.__int__), (float, float.__float__), (str, str.__str__)):
        if issubclass(type(value), kind):
            return exact(value)
    return None


def fields(value: Any) -> dict[str, Any]:
    with tolerating(AttributeError, TypeError):
        own: dict[str, Any] = object.__getattribute__(value, "__dict__")
        return own
    return {}


def code_of(function: Any) -> CodeType | None:
    """Under decorators and partial(), that of the function that the user wrote."""
    for _ in range(_MAX_WRAPPERS):
        if type(function) is MethodType:
            function = function.__func__
        elif type(function) is functools.partial:
            function = function.func
        elif "__wrapped__" in fields(function):
            function = fields(function)["__wrapped__"]
    return function.__code__ if type(function) is FunctionType else None
