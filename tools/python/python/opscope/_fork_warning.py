"""CPython warns of a `fork` in a process with threads. The profiler's threads are no reason to."""

import os
import sys
import threading

from . import _native

_filter: object = None


def discount_own_threads() -> None:
    """Silences the warning of the coming `fork`, unless the program has threads of its own."""
    global _filter
    restore()
    if threading.active_count() == 1 and _native.count_program_threads() == 1:
        import warnings

        message = rf"This process \(pid={os.getpid()}\) is multi-threaded"
        warnings.filterwarnings("ignore", message, DeprecationWarning)
        _filter = _filters()[0]


def restore() -> None:
    """Takes the filter away again."""
    if _filter is not None and _filter in _filters():
        _filters().remove(_filter)


def _filters() -> list[object]:
    # From 3.14 on, `catch_warnings` may keep its filters in a context variable.
    warnings = sys.modules["warnings"]
    filters: list[object] = warnings._get_filters() if hasattr(warnings, "_get_filters") else warnings.filters
    return filters
