"""Existing profiler files to a new run."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tfprobe.errors import TfprobeError
from tfprobe.ingest import xspace
from tfprobe.ingest.xspace_proto import decode
from tfprobe.store.run import TRACE_SUFFIX, Run
from tfprobe.store.tables import Origin, TableWriter


def import_profiles(paths: Sequence[Path], output: Path) -> Run:
    files = _trace_files(paths)
    folder_was_there = output.exists()
    run = Run.create(output)
    try:
        writer = TableWriter(run)
        for file in files:
            _import_file(writer, file)
        run.write_manifest({"source": "import", "finished": True, "files": [file.name for file in files]})
    except BaseException:
        for written in list(run.path.iterdir()):
            shutil.rmtree(written) if written.is_dir() else written.unlink()
        if not folder_was_there:
            run.path.rmdir()
        raise
    return run


def _trace_files(paths: Sequence[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise TfprobeError(f"{path} does not exist")
        # macOS leaves a hidden "._" twin beside each file that it archives.
        found = sorted(filter(Path.is_file, path.rglob(f"[!.]*{TRACE_SUFFIX}"))) if path.is_dir() else [path]
        if not found:
            raise TfprobeError(f"{path} holds no *{TRACE_SUFFIX} file; TensorBoard keeps them in plugins/profile")
        files.update({file.resolve(): file for file in found})
    return list(files.values())


def _import_file(writer: TableWriter, file: Path) -> None:
    space = decode(file)
    # TensorBoard names the host after the file: the workers of one job may all give the same hostname inside.
    host = file.name.removesuffix(TRACE_SUFFIX) if file.name.endswith(TRACE_SUFFIX) else file.stem
    session = file.absolute().parent.name.strip(".") or "profile"
    copy, attempt = writer.run.profiles / session / f"{host}{TRACE_SUFFIX}", 1
    while copy.exists():
        attempt += 1
        copy = writer.run.profiles / f"{session}-{attempt}" / copy.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, copy)
    xspace.write_window(writer, Origin(host), space, copy, xspace.WindowClock())
