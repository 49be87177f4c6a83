"""What every section of params.yaml has in common."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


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
