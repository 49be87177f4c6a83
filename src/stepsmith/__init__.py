"""Stepsmith teaches a small language model to reason, and shows honestly whether it worked.

`dataset`, `reward`, `grade`, `sample` and `evaluate` are in `stepsmith.api`, which loads on first use.
`__init__.pyi` shows them to type checkers.
"""

from stepsmith import environment

environment.apply()

__all__ = ["UserError", "dataset", "evaluate", "grade", "reward", "sample"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
