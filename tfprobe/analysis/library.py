"""The SQL library in queries/, and the list of every public table and view."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from tfprobe.analysis.sql_file import SqlFile, load_folder
from tfprobe.errors import TfprobeError

_MACROS = "_macros"
_COMMENTS_AND_STRINGS = re.compile(r"--[^\n]*|'[^']*'")


@dataclass(frozen=True)
class Library:
    macros: str
    views: dict[str, SqlFile]

    @property
    def public_views(self) -> dict[str, SqlFile]:
        return {name: view for name, view in self.views.items() if not name.startswith("_")}

    def saved_query(self, name: str) -> str:
        view = name.removesuffix(".sql").replace("-", "_")
        if view not in self.public_views:
            raise TfprobeError(f"no saved query is called {name}; there are {', '.join(self.public_views)}")
        return f"FROM {view}"

    def views_read_by(self, sql: str) -> list[str]:
        sources = re.findall(r"\b(?:FROM|JOIN)\s+(\w+)", _COMMENTS_AND_STRINGS.sub("", sql), re.IGNORECASE)
        return [name for name in dict.fromkeys(map(str.lower, sources)) if name in self.views]


@cache
def library() -> Library:
    views = load_folder(Path(str(files("tfprobe.queries"))))
    return Library(views.pop(_MACROS).sql, views)
