"""Keras 3 calls the layer in a TimeDistributed once for each time step. A Dense layer needs no such wrapper."""

from collections.abc import Iterator

import libcst as cst

from tfprobe.tuning.seen import Edit, Seen, at
from tfprobe.tuning.source import last_name
from tfprobe.tuning.splices import replaced

_SHARED = ("name", "input_shape")


def propose(seen: Seen) -> Iterator[Edit]:
    wrappers = [
        (source, call, inner)
        for source in seen.sources
        for call in source.calls("TimeDistributed")
        if call.args
        and all(one.keyword and one.keyword.value in _SHARED for one in call.args[1:])
        and isinstance(inner := call.args[0].value, cst.Call)
        and last_name(inner.func) == "Dense"
    ]
    if wrappers:
        loads = any(source.calls("load_weights", "restore") for source in seen.sources)
        yield Edit(
            "Dense without TimeDistributed",
            at(*wrappers[0][:2]),
            [
                replaced(source, call, source.module.code_for_node(_in_its_place(call, inner)))
                for source, call, inner in wrappers
            ],
            0.7 * seen.seconds("tracing", "compiling") + 0.3 * seen.step_seconds,
            obstacle="weights that were saved with the wrapper would not load" if loads else None,
        )


def _in_its_place(wrapper: cst.Call, layer: cst.Call) -> cst.Call:
    """The model knows it by the wrapper's name."""
    moved = [one.with_changes(comma=cst.MaybeSentinel.DEFAULT) for one in wrapper.args[1:]]
    names = {one.keyword.value for one in moved if one.keyword}
    return layer.with_changes(
        args=[*(one for one in layer.args if not (one.keyword and one.keyword.value in names)), *moved]
    )
