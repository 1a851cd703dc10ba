"""Python functions whose keyword parameters are keys."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import ParamSpec, TypeAlias, TypeVar

import numpy as np

from stmotif_spark.errors import UserError, suggest

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Value = TypeVar("Value")

# A grid key's values: one, a list or array, a `range`, or a mapping such as {"from": 10, "to": 50, "step": 10}.
Values: TypeAlias = Value | Sequence[Value] | Mapping[str, float] | np.ndarray


def takes_keys(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Report an unknown or missing keyword as a `UserError` with a suggestion, as a sweep file's would be."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            unknown = [name for name in keywords if name not in signature.parameters]
            cause = f"has no key `{unknown[0]}`. {suggest(unknown[0], signature.parameters)}" if unknown else None
            raise UserError(f"{function.__name__}() {cause or f'was called wrongly: {error}.'}") from None
        return function(*arguments, **keywords)

    return call


def given_keys(arguments: Mapping[str, object], *positional: str) -> dict[str, object]:
    """From a function's `locals()` or a command's options, the keys that have a value."""
    return {name: value for name, value in arguments.items() if value is not None and name not in positional}
