"""Results that the server need not work out twice. A key names all that its result depends on, so none goes stale."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memory:
    """Keeps the `size` most recently used. `functools.lru_cache` cannot key on less than the arguments."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._held: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, key: Hashable, work_out: Callable[[], T]) -> T:
        with self._lock:
            if key in self._held:
                self._held.move_to_end(key)
                known: T = self._held[key]
                return known
        result = work_out()
        with self._lock:
            self._held[key] = result
            while len(self._held) > self._size:
                self._held.popitem(last=False)
        return result
