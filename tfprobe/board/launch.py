"""Starts TensorBoard in this process, on loopback."""

from collections.abc import Sequence
from pathlib import Path

from tfprobe.errors import TfprobeError


def launch(folder: Path, port: int | None, rule_folders: Sequence[Path]) -> str:
    """Returns the tab's address."""
    from tensorboard import program

    board = program.TensorBoard()
    # The fast loader is a second server, which only scalars and images gain from.
    flags = [f"--logdir={folder.resolve()}", "--host=127.0.0.1", "--load_fast=false"]
    flags += [f"--port={port}"] * (port is not None) + [f"--tfprobe_rules={rules}" for rules in rule_folders]
    board.configure(["tensorboard", *flags])
    try:
        return f"{board.launch()}#tfprobe"
    except program.TensorBoardServerException as error:
        raise TfprobeError(f"{error.msg}; choose another with --port") from None
