"""Has each child of `multiprocessing` write a profile of its own, whatever the start method."""

from __future__ import annotations

import sys

from ._native import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from multiprocessing.process import BaseProcess

# The settings of the first process, while its descendants are to be profiled.
_settings: Settings | None = None
_wrapped = False


def follow(settings: Settings | None) -> None:
    """Profiles the children that start from now on with these settings."""
    global _settings
    _settings = settings
    if _settings and not _wrap_if_loaded() and _ImportWatcher not in sys.meta_path:
        sys.meta_path.insert(0, _ImportWatcher)


class _ImportWatcher:
    """Finds no module, but notices `multiprocessing` being loaded, so that we need not load it."""

    @staticmethod
    def find_spec(*_: object) -> None:
        _wrap_if_loaded()


class _ChildSettings:
    """Goes to a spawned child in the pickle of its process object, and prepares it for being profiled."""

    def __reduce__(self) -> tuple[object, ...]:
        return (_inherit, (_settings.to_arguments(),)) if _settings else (int, ())


def _inherit(arguments: list[str]) -> _ChildSettings:
    follow(Settings.parse(arguments)[0])
    return _ChildSettings()


def _wrap_if_loaded() -> bool:
    global _wrapped
    module = sys.modules.get("multiprocessing.process")
    if not _wrapped and module and hasattr(module, "_current_process"):
        _wrapped = True
        module.BaseProcess._bootstrap = _profiled(module.BaseProcess._bootstrap)
        module._current_process._config["opscope"] = _ChildSettings()
    return _wrapped


def _profiled(bootstrap: Callable[..., int]) -> Callable[..., int]:
    """Wraps all that a child does. It ends with `os._exit`, so no exit handler would finish its file."""

    def profiled(process: BaseProcess, *arguments: object, **keywords: object) -> int:
        from ._profile import Profiler

        if (settings := _settings) is None:
            return bootstrap(process, *arguments, **keywords)
        profiler = Profiler(settings, {"child_name": process.name})
        try:
            profiler.start()
        except (OSError, RuntimeError) as error:
            # A child does its work even if it cannot be profiled.
            print(f"opscope: {error}", file=sys.stderr)
        follow(settings)
        try:
            return bootstrap(process, *arguments, **keywords)
        finally:
            profiler.stop()

    return profiled
