"""A view's or rule's file: SQL under a header, which is the first block of comments read as INI."""

import configparser
import itertools
from dataclasses import dataclass
from pathlib import Path

from tfprobe.errors import TfprobeError


@dataclass(frozen=True)
class SqlFile:
    path: Path
    sql: str
    fields: dict[str, str]
    sections: dict[str, dict[str, str]]

    @property
    def name(self) -> str:
        return self.path.stem


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TfprobeError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def load(path: Path) -> SqlFile:
    sql = read_text(path)
    comments = itertools.takewhile(lambda line: line.startswith("--"), map(str.lstrip, sql.lstrip().splitlines()))
    parser = configparser.ConfigParser(delimiters=":", comment_prefixes=(), interpolation=None, default_section="")
    try:
        parser.read_file(["[top]", *(line[2:].removeprefix(" ") for line in comments)], source=path.name)
    except configparser.Error as error:
        raise TfprobeError(f"the header of {path} is not made of '-- key: text' lines: {error}") from None
    sections = {name: {key: " ".join(text.split()) for key, text in parser.items(name)} for name in parser.sections()}
    return SqlFile(path, sql, sections.pop("top"), sections)


def load_folder(folder: Path) -> dict[str, SqlFile]:
    return {path.stem: load(path) for path in sorted(folder.glob("[!.]*.sql"))}
