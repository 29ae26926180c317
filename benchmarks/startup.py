"""How long the command takes to show its help."""

import sys
from collections import defaultdict

from benchmarks.measure import TFPROBE, Command, in_turn, measure, print_table, spread

ROUNDS = 21


def report() -> None:
    commands: list[Command] = [[TFPROBE, "--help"], [sys.executable, "-c", "import typer"]]
    ms: dict[int, list[float]] = defaultdict(list)
    for number in range(ROUNDS):
        for index, command in in_turn(enumerate(commands), number):
            ms[index].append(1000 * measure(command).seconds)
    ratio = spread((ours / theirs for ours, theirs in zip(ms[0], ms[1], strict=True)), 2, "x")
    heading = ["`tfprobe --help`", '`python -c "import typer"`', "Ratio"]
    print_table(heading, [[spread(ms[0], 0, " ms"), spread(ms[1], 0, " ms"), ratio]])
