"""The `pixlane` command, which is the same code as the C++ program."""

import os
import sys

from . import _core


def main() -> int:
    return _core.main([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
