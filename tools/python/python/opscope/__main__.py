"""`python -m opscope`: profiles a program, or reads profiles as the `opscope` command does."""

import sys

# `-m` puts the working directory first, where a file such as `signal.py` would stand in for the real one.
if not sys.flags.safe_path:
    del sys.path[0]

from ._command import main

sys.exit(main(sys.argv[1:]))
