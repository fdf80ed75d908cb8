"""Refuses an interpreter whose frames opscope cannot read. Any Python 3 can run this file."""

import sys

if (
    sys.implementation.name != "cpython"
    or sys.platform != "linux"
    or not (3, 12) <= sys.version_info[:2] <= (3, 15)
    or ("t" in sys.abiflags and sys.version_info[:2] == (3, 13))
):
    raise ImportError(
        "opscope needs CPython 3.12 to 3.15 on Linux, or a free-threaded build from 3.14 on; this is "
        + " ".join([sys.implementation.name, sys.version.split()[0] + getattr(sys, "abiflags", "")])
        + (" on " + sys.platform)
    )
