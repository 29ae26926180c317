"""The run folder: run.json, Arrow tables and op windows."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfprobe.errors import TfprobeError

FORMAT_VERSION = 1
TRACE_SUFFIX = ".xplane.pb"


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def create(cls, path: Path) -> "Run":
        """Claim a new or empty folder."""
        if path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise TfprobeError(f"{path} already exists and is not an empty folder; give -o a new one")
        path.mkdir(parents=True, exist_ok=True)
        return cls(path.resolve())

    @classmethod
    def open(cls, path: Path) -> "Run":
        run = cls(path.resolve())
        if not path.exists():
            raise TfprobeError(f"{path} does not exist")
        if not run.manifest_path.is_file():
            raise TfprobeError(f"{path} is not a tfprobe run: it has no run.json. Make one with trace or import")
        try:
            manifest = run.manifest()
            is_newer = manifest["format_version"] > FORMAT_VERSION
        except (ValueError, LookupError, TypeError):
            raise TfprobeError(f"{path} is not a tfprobe run: its run.json is damaged or not tfprobe's") from None
        if is_newer:
            raise TfprobeError(f"{path} has run format {manifest['format_version']}; upgrade tfprobe to open it")
        if not manifest.get("finished"):
            raise TfprobeError(f"{path} is unfinished: its trace is still going, or tfprobe was killed")
        if missing := set(manifest.get("tables", ())) - set(run.table_names()):
            raise TfprobeError(f"{path} is damaged: its folder tables/{min(missing)} is missing or empty")
        return run

    @property
    def name(self) -> str:
        """The shortest path that a user can hand back to a command."""
        here = Path.cwd().resolve()
        return str(self.path.relative_to(here) if self.path.is_relative_to(here) else self.path)

    @property
    def manifest_path(self) -> Path:
        return self.path / "run.json"

    @property
    def spool(self) -> Path:
        return self.path / "spool"

    @property
    def scalene_profile(self) -> Path:
        return self.path / "scalene.json"

    @property
    def profiles(self) -> Path:
        return self.path / "plugins" / "profile"

    def table_folder(self, table: str) -> Path:
        return self.path / "tables" / table

    def table_names(self) -> list[str]:
        return sorted({file.parent.name for file in self.path.glob("tables/*/*.arrow")})

    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = json.loads(self.manifest_path.read_bytes())
        return manifest

    def write_manifest(self, fields: Mapping[str, Any]) -> None:
        draft = self.manifest_path.with_suffix(".tmp")
        draft.write_text(
            json.dumps({"format_version": FORMAT_VERSION, **fields, "tables": self.table_names()}, indent=2) + "\n"
        )
        draft.replace(self.manifest_path)
