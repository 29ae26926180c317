"""Finds, in the user's source, the lines that add to the containers that a census saw, and those that bound them."""

import ast
import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from tfprobe.ingest.aliases import Alias, Aliases
from tfprobe.ingest.containers import added_to, bound_of
from tfprobe.ingest.source import FUNCTIONS, Sources, statements
from tfprobe.store.arrow_files import distinct_rows
from tfprobe.store.run import Run

_REPEATED = (ast.For, ast.While, *FUNCTIONS)


def holder_lines(run: Run, sources: Sources) -> Iterator[dict[str, Any]]:
    holders = set(filter(all, distinct_rows(run, "censuses", "root_file", "path")))
    if not holders:
        return
    files = {row[0] for row in (*holders, *distinct_rows(run, "line_samples", "file")) if row[0]}
    late_sites = set(filter(all, distinct_rows(run, "line_samples", "file", "line", later_half=True)))
    additions = cache(lambda file: _additions(file, sources))
    aliases = cache(lambda: Aliases({file: sources.parsed(file) for file in files}))

    def filling(alias: Alias) -> list[tuple[str, int, str]]:
        naming = (file for file in files if alias.name in sources.text(file))
        found = ((file, line, name) for file in naming for name, line in additions(file) if name == alias.name)
        return [site for site in found if alias.holds_at(*site[:2])]

    for root_file, path in holders:
        # In `agent.memory[...].state`, the container is `memory`.
        name = re.split(r"[\[(]", path)[0].rpartition(".")[2]
        if path == name:
            continue
        if sites := filling(Alias(name)) or [site for alias in aliases().of(name) for site in filling(alias)]:
            file, line, name = min(sites, key=lambda one: (one[0] != root_file, _distance(one[:2], late_sites), one))
            row = {"root_file": root_file, "path": path, "file": file, "line": line}
            bound = bound_of(name, sources.parsed(file))
            yield row | ({"bound_line": bound.line, "bound_items": bound.items} if bound else {})


def _distance(site: tuple[str, int], sampled: set[tuple[str, int]]) -> float:
    """An append is too quick to be sampled, but the code around it is not."""
    return min((abs(line - site[1]) for file, line in sampled if file == site[0]), default=math.inf)


def _additions(file: str, sources: Sources) -> set[tuple[str, int]]:
    scopes = {node for node in statements(sources.parsed(file)) if isinstance(node, _REPEATED)}
    scopes -= {node for node in scopes if getattr(node, "name", "") == "__init__"}
    outermost = scopes - {inner for scope in scopes for inner in statements(scope) if inner is not scope}
    found = ((added_to(node), getattr(node, "lineno", 0)) for scope in outermost for node in ast.walk(scope))
    return {(name, line) for name, line in found if name}
