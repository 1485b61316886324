"""Steps of work that are done once, when first asked for, and shared while they still hold."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, cast


class _Slot:
    def __init__(self, key: object) -> None:
        self.key, self.lock = key, threading.Lock()
        self.values: list[Any] = []


class Stages:
    """The results of named stages. Threads may share them.

    Args:
        keys: For each stage, all that its result depends on.
        earlier: Stages whose results are shared wherever the keys are equal.
    """

    def __init__(self, keys: Mapping[str, object], earlier: Stages | None = None) -> None:
        old = earlier._slots if earlier else {}
        self._slots: dict[str, _Slot] = {
            name: old[name] if name in old and old[name].key == key else _Slot(key)
            for name, key in keys.items()
        }

    def get[Value](self, name: str, make: Callable[[], Value]) -> Value:
        """Stages only ever wait for earlier ones, so their locks cannot form a ring."""
        slot = self._slots[name]
        with slot.lock:
            if not slot.values:
                slot.values.append(make())
            return cast(Value, slot.values[0])
