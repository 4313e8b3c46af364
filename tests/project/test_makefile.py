"""The Makefile's targets, as the manual says to call them."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("target", ["smoke", "reproduce", "corrected", "rates"])
def test_args_repeat_no_option_of_the_target(target):
    given = {"--replicates": 2, "--jobs": 1, "--seed": 3}
    args = " ".join(f"{option} {value}" for option, value in given.items())
    recipe = subprocess.check_output(["make", "-n", target, f"ARGS={args}"], cwd=ROOT, text=True)
    commands = re.findall(r"binrrr simulate .*", recipe)
    assert commands
    for command in commands:
        counts = Counter(command.split())
        assert [counts[option] for option in given] == [1, 1, 1], command
