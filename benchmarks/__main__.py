"""Run every benchmark, each in a process of its own: `make bench [DATA=folder]`."""

import argparse
import subprocess
import sys

SIMULATED = ["honesty", "explanations", "scale", "commands", "reading", "studies", "inference"]
ALSO_ON_DATA = ["ecology", "samplers", "completion"]
ONLY_ON_DATA = ["league", "peers", "missing"]
OPTIONS = {"league": ["--time"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of real data sets; see docs/speed.md")
    data = parser.parse_args().data
    with_data = ["--data", data] if data else []
    runs = [
        [name, *with_data, *OPTIONS.get(name, ())]
        for name in ALSO_ON_DATA + (ONLY_ON_DATA if data else [])
    ]
    failed = []
    for name, *options in runs + [[name] for name in SIMULATED]:
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
