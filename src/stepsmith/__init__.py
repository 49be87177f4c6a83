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
    # By name, so that no stage counts the API, and all that it reaches, as code of its own.
    from pkgutil import resolve_name

    return resolve_name(f"{__name__}.api:{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
