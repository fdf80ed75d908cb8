"""A cheap and truthful profiler for parallel CPython, free-threaded included.

    with opscope.profile("count") as p:
        work()
    print(p.text("functions"))
    p.export("pstats", "work.pstats")

`python -m opscope script.py` profiles a whole program.
"""

from . import _supported  # noqa: F401
from ._native import FORMATS, LEVELS, VIEWS
from ._native import VERSION as __version__
from ._profile import Profile, Profiler, profile, read

__all__ = ["FORMATS", "LEVELS", "VIEWS", "Profile", "Profiler", "__version__", "profile", "read"]
