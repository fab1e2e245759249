"""Export a trained model to MindIR: the same as `fairtell export`. See `python export.py --help`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent / "src"))
    from fairtell.cli.handover import run

    sys.exit(run("export"))
