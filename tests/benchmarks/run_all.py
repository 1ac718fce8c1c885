"""Run every benchmark, each in a process of its own, and print the tables of docs/benchmarks.md."""

import subprocess
import sys
from pathlib import Path

from harness import run


def main(data):
    """Run all benchmarks, which takes about two hours."""
    for script in sorted(Path(__file__).parent.glob("bench_*.py")):
        print(f"\n## {script.name}", flush=True)
        subprocess.run([sys.executable, script, *([data] if data else [])], check=True)


if __name__ == "__main__":
    run(main)
