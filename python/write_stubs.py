"""Writes the type stubs of the operator functions into the built package, given as the only argument."""

import sys
from pathlib import Path


def main(package: Path) -> None:
    sys.path.insert(0, str(package.parent))
    from pixlane import _signatures

    (package / "_operators.pyi").write_text(_signatures.stubs(), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
