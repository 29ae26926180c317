"""What building each function's graph cost, and what the graph shows of the cause."""

from collections import Counter
from collections.abc import Iterator

from tfprobe.model.base.facts import loop_around
from tfprobe.model.base.inputs import Track
from tfprobe.model.base.rows import NOWHERE, Row, Site, site_of, table
from tfprobe.model.base.sums import group_by, share
from tfprobe.model.ops.op_time import op_time_by_loop, seconds_of
from tfprobe.model.ops.origins import GraphOp, graph_ops_of
from tfprobe.model.time.loops import call_sites
from tfprobe.model.time.phases import phases_by_loop

BUILDING = ("tracing", "compiling")
LAST_SHOWN = 3
# A line that makes fewer ops of one type is no loop.
LEAST_REPEATS = 16
_SLICING = ("StridedSlice", "StridedSliceGrad", "Pack", "Unpack")
_NO_WORK = ("Const", "Placeholder", "Identity")


class GraphBuild(Row):
    """Each call site's time in tracing and compiling, with what its graph shows of the cause."""

    loop_id: int  # Its row of call_sites
    seconds: float  # Its time in the phases tracing and compiling
    compiling_seconds: float  # The second of those
    traces: int  # The calls that traced a graph
    compilations: int  # The calls in which XLA compiled a graph again, for a new shape
    last_shapes: list[str]  # The last three of those shapes
    ops: int | None  # The ops of the graph that it ran most
    constant_mb: float | None  # That graph's largest constant
    constant_at: Site  # The line that made the constant
    repeated_share: float  # The part of the graph's ops that lines made over and over
    repeated_at: Site  # The Python loop around the line that repeats most, or else that line
    rnn_at: Site  # The line that made an RNN layer with unroll=True, if its ops are among the repeated
    unrolling_layer: str | None  # The class of a layer of Keras' own that made the ops which repeat most
    unrolling_lines: list[int]  # The lines of that file that made such layers
    slicing_seconds: float  # Their time in the steps for taking a tensor apart and joining it


@table(GraphBuild)
def graph_builds(track: Track) -> Iterator[GraphBuild]:
    sizes = {row.graph_id: row.ops for row in track.rows("graphs")}
    compilations = group_by(sorted(track.rows("compilations"), key=lambda row: row.start_ns), lambda row: row.loop_id)
    for loop in call_sites(track):
        if not (building := [row for row in phases_by_loop(track).get(loop.loop_id, ()) if row.phase in BUILDING]):
            continue
        ops = [] if loop.graph_id is None else graph_ops_of(track).get(loop.graph_id, [])
        constant = max((op for op in ops if op.raw.op_type == "Const"), key=lambda op: op.largest_mb, default=None)
        shapes, repeated = [row.shapes for row in compilations.get(loop.loop_id, ())], _repeated(track, ops)
        # What Keras makes for a layer has the line that made the layer.
        most = next((op for op, *_ in repeated[:1] if op.maker and site_of(op.maker) == op.site), None)
        alike = [op for op, *_ in repeated if most and op.maker and op.maker.class_ == most.maker.class_]
        lines = sorted({op.site.line for op in alike if most and op.site.line and op.site.file == most.site.file})
        layers, timed = {op.layer for op in alike}, op_time_by_loop(track).get(loop.loop_id, ())
        yield GraphBuild(
            loop_id=loop.loop_id,
            seconds=sum(row.seconds for row in building),
            compiling_seconds=sum(row.seconds for row in building if row.phase == "compiling"),
            traces=loop.graphs - len(shapes),
            compilations=len(shapes),
            last_shapes=shapes[-LAST_SHOWN:],
            ops=sizes.get(loop.graph_id),
            constant_mb=constant.largest_mb if constant else None,
            constant_at=constant.site if constant else NOWHERE,
            repeated_share=share(sum(map(len, repeated)), sum(op.raw.op_type not in _NO_WORK for op in ops)),
            repeated_at=most.site if most else _repeated_at(track, repeated),
            rnn_at=_unrolled_rnn(track, repeated),
            unrolling_layer=most.maker.class_ if most else None,
            unrolling_lines=lines,
            slicing_seconds=seconds_of([row for row in timed if row.layer in layers and row.op_type in _SLICING]),
        )


def _repeated(track: Track, ops: list[GraphOp]) -> list[list[GraphOp]]:
    """Each is the ops of one type that one line made for one layer. The longest come first."""
    # An optimizer repeats its ops for each variable.
    optimizers = {row.component_id for row in track.rows("components") if row.kind == "optimizer"} - {None}
    working = (op for op in ops if op.raw.op_type not in _NO_WORK and op.raw.layer_id not in optimizers)
    groups = group_by(working, lambda op: (op.site, op.raw.layer_id, op.raw.op_type)).values()
    # A helper that builds each layer of a deep model repeats too, but with new variables each time.
    inputs = Counter(op.raw.op_type for op in ops)["Placeholder"]
    large = (own for own in groups if len(own) >= LEAST_REPEATS and 2 * len(own) > inputs)
    return sorted(large, key=lambda own: (-len(own), own[0].site.line or 0))


def _repeated_at(track: Track, repeated: list[list[GraphOp]]) -> Site:
    sites = [own[0].site for own in repeated if own[0].site]
    loops = (Site(site.file, line) for site in sites if (line := loop_around(track, site)))
    return next(loops, next(iter(sites), NOWHERE))


def _unrolled_rnn(track: Track, repeated: list[list[GraphOp]]) -> Site:
    for rnn in track.rows("rnn_calls"):
        if rnn.unroll and any(op.site == site_of(rnn) or rnn.layer in op.raw.name for op, *_ in repeated):
            return site_of(rnn)
    return NOWHERE
