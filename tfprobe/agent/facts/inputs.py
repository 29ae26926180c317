"""What steps are given: each input's shape, how empty it is, and whether the call before had it too.

Tensors are read only in an op window, and only where they lie in this host's memory. No value or digest is stored.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from ..hooks import tf_object, watch
from ..spool import Spool
from ..unpatched import copy_of
from ..user_code import Site, user_site
from .emptiness import emptiness
from .settings import initialised_context

SIGNAL = "the steps' inputs"
MAX_LOOKS_PER_LOOP, MAX_INPUTS = 24, 16
MAX_DIGESTED_BYTES = 4_000_000
_OPAQUE = ("resource", "variant")


class _Look(NamedTuple):
    tensor_id: int
    digest: tuple[Any, ...] | None
    counts: dict[str, Any]


class StepInputs:
    def __init__(self, spool: Spool) -> None:
        self._spool, self._looks = spool, Counter[int]()
        # By loop: the graph and the call that it was last looked at in, and what was seen.
        self._last: dict[int, tuple[tuple[int, int], dict[int, _Look]]] = {}
        self._was_async = False

    def wants(self, loop_id: int) -> bool:
        return self._looks[loop_id] < MAX_LOOKS_PER_LOOP

    def look(self, loop_id: int, graph_id: int, call: int, tensors: Sequence[Any]) -> None:
        self._looks[loop_id] += 1
        context = initialised_context()
        # In the asynchronous mode even a shape can be pending, and asking for the mode waits for all queued work.
        self._was_async = self._was_async or bool(context and context.is_async())
        host = context.host_address_space() if context and not self._was_async else None
        when, seen = self._last.get(loop_id, (None, {}))
        before, looks = seen if when == (graph_id, call - 1) else {}, {}
        eager = tf_object("framework.ops:EagerTensor")
        given = [pair for pair in enumerate(tensors) if type(pair[1]) is eager and pair[1].dtype.name not in _OPAQUE]
        for argument, tensor in given[:MAX_INPUTS]:
            last = before.get(argument)
            look = looks[argument] = last if last and last.tensor_id == tensor._id else _look_at(tensor, call, host)
            is_known = last and (look is last or (look.digest and last.digest))
            self._spool.add(
                "step_inputs",
                loop_id=loop_id,
                graph_id=graph_id,
                argument=argument,
                dims=list(tensor._shape_tuple()) if host else None,
                is_same=look.digest == last.digest if last and is_known else None,
                **look.counts,
            )
        self._last[loop_id] = (graph_id, call), looks


def _is_at_hand(tensor: Any, host: str) -> bool:
    """Anything else would have to be waited for, or copied from a device."""
    return not tensor.is_packed and bool(tensor.backing_device.startswith(f"{host}/device:CPU"))


def _look_at(tensor: Any, call: int, host: str | None) -> _Look:
    if not host or tensor.dtype.name == "string" or not _is_at_hand(tensor, host):
        return _Look(tensor._id, None, {})
    # It shares the tensor's memory.
    array = sys.modules["numpy"].asarray(tensor._numpy_internal())
    is_small = array.nbytes <= MAX_DIGESTED_BYTES
    digest = (array.shape, copy_of("zlib").crc32(array.reshape(-1).view("uint8"))) if is_small else None
    return _Look(tensor._id, digest, emptiness(array, call))


class GivenArrays:
    """A step that takes its batch from an iterator shows no input, but the arrays that Keras was given do."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._seen: set[Site] = set()

    def watch_keras(self, keras: ModuleType) -> None:
        for call in ("fit", "evaluate", "predict"):
            watch(self._spool, SIGNAL, keras.Model, call, self._called)

    def _called(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if (site := user_site()) in self._seen:
            return
        self._seen.add(site)
        for array in arrays_in(args[1] if len(args) > 1 else kwargs.get("x")):
            if counts := emptiness(array):
                self._spool.add("step_inputs", file=site[0], line=site[1], dims=list(array.shape), **counts)


def arrays_in(data: Any) -> list[Any]:
    items = list(data.values()) if type(data) is dict else data if type(data) in (list, tuple) else [data]
    return [item for item in items[:MAX_INPUTS] if type(item) is sys.modules["numpy"].ndarray]
