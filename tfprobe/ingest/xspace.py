"""One XSpace file to the window tables, a column at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfprobe.store.tables import Origin, TableWriter

# A line stamped later than this (in 2001) is on the wall clock, not relative to the profile's start.
_WALL_CLOCK_FROM_NS = 10**18


@dataclass(frozen=True)
class WindowClock:
    """How a window that the agent took sits on the run's clock."""

    opened_ns: int = 0
    ahead_of_wall_ns: int = 0


def write_window(writer: TableWriter, origin: Origin, space: pa.StructScalar, file: Path, clock: WindowClock) -> None:
    """Write the tables of a decoded trace, whose file lies in the run's profile folder."""
    window_id = f"{file.parent.name}/{origin.host}"
    planes = [_Plane(plane) for plane in space["planes"]]
    wall_start = next(filter(None, (plane.number("profile_start_time") for plane in planes)), None)
    zero_ns = wall_start + clock.ahead_of_wall_ns if wall_start else clock.opened_ns

    parts: dict[str, list[pa.Table]] = {}
    for plane in planes:
        first_id = {table: sum(map(len, parts.get(table, []))) for table in ("lines", "event_types", "events")}
        for table, rows in plane.tables(first_id, zero_ns, clock.ahead_of_wall_ns).items():
            parts.setdefault(table, []).append(rows)
    tables = {table: pa.concat_tables(pieces) for table, pieces in parts.items()}
    for table, rows in tables.items():
        writer.write(table, origin, dict(zip(rows.column_names, rows.columns, strict=True)), window_id=window_id)

    window = {
        "window_id": window_id,
        "path": file.relative_to(writer.run.path).as_posix(),
        "start_ns": zero_ns or pc.min(tables["events"]["start_ns"]).as_py(),
        "end_ns": pc.max(tables["events"]["end_ns"]).as_py(),
        **{name: _text(space[name].values).to_pylist() for name in ("hostnames", "errors", "warnings")},
    }
    writer.write_rows("windows", origin, [window])


class _Plane:
    def __init__(self, plane: pa.StructScalar) -> None:
        self._plane = plane
        self._name = _text(pa.array([plane["name"].as_py()], pa.binary()))
        stat_names = plane["stat_names"].values
        self._stat_keys = stat_names.field("key")
        self._stat_names = _text(stat_names.field("value").field("name"))
        self._own_stats = self._stats(plane["stats"].values)

    def number(self, stat: str) -> int | None:
        rows = pa.table(self._own_stats).select(["name", "uint_value", "int_value"]).to_pylist()
        return next((row["uint_value"] or row["int_value"] for row in rows if row["name"] == stat), None)

    def tables(self, first_id: dict[str, int], zero_ns: int, ahead_of_wall_ns: int) -> dict[str, pa.Table]:
        lines, type_entries = self._plane["lines"].values, self._plane["types"].values
        types, events = type_entries.field("value"), lines.field("events").flatten()
        line_names, type_names = _text(lines.field("name")), _text(types.field("name"))
        line_of_event = pc.list_parent_indices(lines.field("events"))
        type_of_event = pc.index_in(events.field("type"), type_entries.field("key"))

        stamps = lines.field("timestamp_ns").to_numpy()
        line_start_ns = stamps + np.where(stamps > _WALL_CLOCK_FROM_NS, ahead_of_wall_ns, zero_ns)
        base_ns = line_start_ns[line_of_event.to_numpy()]
        offset_ps = events.field("offset_ps").fill_null(0).to_numpy()

        columns: dict[str, dict[str, Any]] = {
            "planes": {"source_id": pa.array([self._plane["id"].as_py()], pa.int64())},
            "plane_stats": self._own_stats,
            "lines": {
                "line_id": first_id["lines"] + np.arange(len(lines)),
                "name": line_names,
                "display_name": _text(lines.field("display_name")),
                "source_id": lines.field("id"),
                **{name: lines.field(name) for name in ("display_id", "timestamp_ns", "duration_ps")},
            },
            "event_types": {
                "type_id": first_id["event_types"] + np.arange(len(types)),
                "source_id": type_entries.field("key"),
                "name": type_names,
                "display_name": _text(types.field("display_name")),
                **{name: types.field(name) for name in ("metadata", "child_ids")},
            },
            "events": {
                "event_id": first_id["events"] + np.arange(len(events)),
                "line_id": pc.add(line_of_event, first_id["lines"]),
                "line_name": _labels(line_of_event, line_names),
                "type_id": pc.add(type_of_event, first_id["event_types"]),
                "name": _labels(type_of_event, type_names),
                "start_ns": base_ns + offset_ps // 1000,
                "end_ns": base_ns + (offset_ps + events.field("duration_ps").to_numpy()) // 1000,
                **{name: events.field(name) for name in ("offset_ps", "duration_ps", "occurrences")},
            },
            "event_stats": self._owned_stats(events, "event_id", first_id["events"]),
            "event_type_stats": self._owned_stats(types, "type_id", first_id["event_types"]),
        }
        tables = {table: pa.table(values) for table, values in columns.items()}
        return {
            table: rows.append_column("plane", _labels(pa.array(np.zeros(len(rows), np.int32)), self._name))
            for table, rows in tables.items()
        }

    def _owned_stats(self, owners: pa.StructArray, id_column: str, first_id: int) -> dict[str, Any]:
        stats = owners.field("stats")
        return {id_column: pc.add(pc.list_parent_indices(stats), first_id), **self._stats(stats.flatten())}

    def _stats(self, stats: pa.StructArray) -> dict[str, Any]:
        # Inline text and references to the plane's stat names share one dictionary.
        inline = stats.field("text").dictionary_encode()
        text_index = pc.coalesce(
            pc.index_in(stats.field("ref"), self._stat_keys), pc.add(inline.indices, len(self._stat_names))
        )
        return {
            "name": _labels(pc.index_in(stats.field("name"), self._stat_keys), self._stat_names),
            "text_value": _labels(text_index, pa.concat_arrays([self._stat_names, _text(inline.dictionary)])),
            **{f"{kind}_value": stats.field(kind) for kind in ("int", "uint", "double", "bytes")},
        }


def _labels(indices: pa.Array, texts: pa.Array) -> pa.DictionaryArray:
    distinct = texts.dictionary_encode()
    return pa.DictionaryArray.from_arrays(distinct.indices.take(indices), distinct.dictionary)


def _text(values: pa.Array) -> pa.Array:
    """Only ever given distinct names, never a value per event."""
    return pa.array([(value or b"").decode(errors="backslashreplace") for value in values.to_pylist()], pa.string())
