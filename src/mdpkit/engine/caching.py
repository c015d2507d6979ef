"""Numba's cache of machine code, made safe to share and quick to load."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class _LabelledFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each file says what its code is for, since two processes that save at once can pick the same file name."""

    def save(self, key: Any, code: Any) -> None:
        super().save(key, (key, code))

    def load(self, key: Any) -> Any:
        label, code = super().load(key) or (None, None)
        return code if label == key else None


class SafeCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that a damaged file, a mixed-up file or a full disk costs only a compile."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _LabelledFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it needs to compile, and SciPy too. That takes longer than most solves.
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, code)
