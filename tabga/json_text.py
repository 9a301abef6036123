"""A value that no SQL column could hold beside its fellows, such as a list, goes about as text that remembers it."""

import copy
import json
from typing import Any

import numpy as np


class JsonText(str):
    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> "JsonText":
        spelled = cls(text)
        spelled.value = value
        return spelled


def canonical_json(value: Any) -> str:
    """Equal values give equal text."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False, default=np.generic.item)


def native(given: Any) -> Any:
    """A copy of the value that a text stands for, or an array of those. Anything else stays as it is."""
    if isinstance(given, np.ndarray) and given.size and isinstance(given.flat[0], JsonText):
        return np.fromiter(map(native, given.flat), object, given.size).reshape(given.shape)
    return copy.deepcopy(given.value) if isinstance(given, JsonText) else given
