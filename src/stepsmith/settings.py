"""What every section of params.yaml has in common."""

import re
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from stepsmith.errors import UserError

Model = TypeVar("Model", bound=BaseModel)
# pydantic names the member of a union in an error's path, where a user expects only keys.
_NOT_A_KEY = re.compile(r"\[.*\]|^(bool|int|str)$")


class Section(BaseModel):
    """Frozen, typed settings that answer an unknown key with the nearest valid one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                (nearest,) = get_close_matches(str(key), list(cls.model_fields), n=1, cutoff=0)
                raise ValueError(f"unknown key '{key}'; the nearest valid key is '{nearest}'")
        return given


def checked(model: type[Model], given: Any, source: str) -> Model:
    """`given` as `model`, or one message that names each faulty key."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(str(part) for part in fault["loc"] if not _NOT_A_KEY.search(str(part)))
            faults.append(": ".join(filter(None, [key, fault["msg"].removeprefix("Value error, ")])))
        raise UserError(f"{source}: " + "\n  ".join(dict.fromkeys(faults))) from error
