from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Self, final

from ._profile import StrPath

__all__ = [
    "FAILURE_STATUS",
    "FORMATS",
    "LEVELS",
    "VERSION",
    "VIEWS",
    "Data",
    "Recording",
    "Settings",
    "callback",
    "command",
    "count_program_threads",
    "on_collection",
]

FAILURE_STATUS: int
VERSION: str
LEVELS: list[str]
VIEWS: list[str]
FORMATS: list[str]

@final
class Data:
    @staticmethod
    def read(first: StrPath, more: list[StrPath]) -> Data: ...
    def rows(self, view: str) -> str: ...
    def text(self, view: str | None) -> str: ...
    def save(self, path: StrPath) -> None: ...
    def export(self, format: str, path: StrPath) -> list[str]: ...

@final
class Settings:
    def __new__(
        cls,
        level: str,
        rate: int,
        output: StrPath | None,
        bytecodes: bool,
        heap: bool,
        history: int,
        labels: dict[str, str],
    ) -> Self: ...
    @staticmethod
    def parse(arguments: list[str]) -> tuple[Settings, list[str]]: ...
    def to_arguments(self) -> list[str]: ...
    @property
    def bytecodes(self) -> bool: ...
    @property
    def html(self) -> Path | None: ...
    @property
    def is_sampling_restricted(self) -> bool: ...
    @property
    def needs_calls(self) -> bool: ...

@final
class Recording:
    def __new__(
        cls,
        settings: Settings,
        target: dict[str, str] | None,
        package_directory: str,
        thread_start: CodeType,
        names: dict[int, str],
    ) -> Self: ...
    def get_child_settings(self, settings: Settings) -> Settings | None: ...
    def snapshot(self) -> Data: ...
    def finish(self, reports: bool) -> tuple[Data, OSError | None]: ...

def callback(name: str) -> Callable[..., None]: ...
def on_collection(stage: str, _details: dict[str, int]) -> None: ...
def command(arguments: list[str]) -> int: ...
def count_program_threads() -> int: ...
