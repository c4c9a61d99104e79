"""Lets commands share a group of options, which reaches each as one object."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

Command = Callable[..., None]


def option_groups(**builders: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that swaps each named parameter of a command for those of its builder."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        groups = {name: inspect.signature(build).parameters for name, build in builders.items()}
        parameters = [
            option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in signature.parameters.items()
            for option in (groups[name].values() if name in groups else [own])
        ]

        @functools.wraps(command)
        def with_groups(**arguments: Any) -> None:
            built = {
                name: build(**{option: arguments.pop(option) for option in groups[name]})
                for name, build in builders.items()
            }
            command(**arguments, **built)

        with_groups.__annotations__ = {each.name: each.annotation for each in parameters}
        # A module may postpone its annotations, and Typer takes a given signature as it is.
        hints = get_type_hints(with_groups, include_extras=True)
        parameters = [each.replace(annotation=hints[each.name]) for each in parameters]
        with_groups.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return with_groups

    return decorate
