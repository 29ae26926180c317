"""Sizes what the user's variables keep alive, by the path that leads to it.

It walks out from those variables, because gc.get_objects() can catch a tuple that another thread is still building
and make that thread fail. Other threads wait meanwhile: what it holds, they could neither free nor resize. It runs none
of the user's code and reads no tensor's value.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
import re
import sys
import traceback
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple, cast

from ..alone import MAX_SECONDS, alone
from ..hooks import tf_object
from ..interrupts import tolerating
from ..older_pythons import locals_of
from ..spool import SECOND, Spool
from ..unpatched import gc
from ..user_code import first_user_site, keras_kind_of, main_file, user_path

MAX_OBJECTS = 300_000
# Longer containers are sampled evenly. Those inside another share its samples, but each gets a few.
MAX_ITEMS, MIN_ITEMS = 5000, 16
MAX_PATH = 100
ROWS_PER_RANKING = 30

_REQUEST = re.compile(r"(OOM when allocating|Out of memory|failed to allocate|Failed to allocate).{0,250}")
_CONTAINERS: tuple[Any, ...] = (dict, list, tuple, deque, set, frozenset)
# In a notebook these lead to all of IPython, which would use up the census.
_SHELL = ("get_ipython", "exit", "quit")
_CACHE = type(functools.lru_cache(print))
# What an object raises that is only half built, and so is left out.
_HALF_BUILT = (AttributeError, TypeError, ValueError, RuntimeError)
_KINDS = {
    "numpy.ndarray": "arrays",
    "tensorflow.EagerTensor": "tensors",
    "tensorflow.BaseResourceVariable": "tensors",
    "tensorflow.Function": "graphs",
    "tensorflow.ConcreteFunction": "graphs",
    "tensorflow.Graph": "graphs",
    "keras.Layer": "models",
    "tf_keras.Layer": "models",
}


# Objects and bytes, by their place, kind, type and device.
_Totals = defaultdict[tuple[Any, ...], list[float]]


class _Place(NamedTuple):
    root_file: str
    path: str
    weight: float = 1
    # How many others are looked at in its container, and in those around that.
    crowd: int = 1
    fill_share: float | None = None
    # Inside a library's object, everything is credited to that object: its kind and its type.
    owner: tuple[str, str] | None = None

    def step(self, suffix: str) -> _Place:
        return self if self.owner or len(self.path) > MAX_PATH else self._replace(path=self.path + suffix)


def record_exhaustion(spool: Spool, error: BaseException | None) -> None:
    if isinstance(error, tf_object("framework.errors_impl").ResourceExhaustedError):
        stack = list(traceback.walk_tb(error.__traceback__))
        file, line = first_user_site((frame.f_code.co_filename, line) for frame, line in reversed(stack))
        request = _REQUEST.search(error.message)
        spool.add("exhaustions", time_ns=spool.now(), request=request and request[0], file=file, line=line)
        take_census(spool, [frame for frame, _ in stack])


def take_census(spool: Spool, frames: Iterable[FrameType]) -> None:
    start_ns, modules = spool.now(), _user_modules()
    users_first = sorted(frames, key=lambda frame: not user_path(frame.f_code.co_filename))
    totals: _Totals = defaultdict(lambda: [0, 0])
    with alone():
        tensors = _walk(spool, modules, users_first, totals)
    # Asking for a tensor's shape lets other threads run.
    for tensor, place in tensors:
        with tolerating(*_HALF_BUILT):
            _add(totals, tensor, "tensors", place)
    _record(spool, start_ns, totals)
    spool.add("overheads", kind="census", start_ns=start_ns, end_ns=spool.now())


def _walk(spool: Spool, modules: dict[str, str], frames: list[FrameType], totals: _Totals) -> list[tuple[Any, _Place]]:
    """Adds up all but the tensors, which it returns. It lets go of everything else."""
    end_ns, order = spool.now() + MAX_SECONDS * SECOND, itertools.count()
    # The least crowded first, so that a great many small things cannot hide a large one that lies deeper.
    pending = [(1, next(order), value, _Place(file, name)) for file, name, value in _variables(modules, frames)]
    seen: set[int] = set()
    tensors = []
    while pending and len(seen) < MAX_OBJECTS and spool.now() < end_ns:
        *_, value, place = heapq.heappop(pending)
        if id(value) not in seen:
            seen.add(id(value))
            with tolerating(*_HALF_BUILT):
                cls = cast(Any, type(value))
                kind = _kind(cls)
                if kind == "tensors":
                    tensors.append((value, place))
                    continue
                if kind == "objects" and cls.__module__ in modules and (place.owner or not place.root_file):
                    # The user's object inside a library's, as a callback is, goes by its class.
                    place = _Place(modules[cls.__module__], cls.__name__, place.weight, place.crowd)
                _add(totals, value, kind, place)
                for child, inside in _children(value, kind, place, modules) if len(pending) < MAX_OBJECTS else ():
                    heapq.heappush(pending, (inside.crowd, next(order), child, inside))
    if pending:
        spool.notice("some holders of memory", f"a census looks at only {MAX_OBJECTS:,} objects, for {MAX_SECONDS} s")
    _kind.cache_clear()
    return tensors


def _add(totals: _Totals, value: Any, kind: str, place: _Place) -> None:
    size, device = _size(value, kind)
    own_kind, type_name = place.owner or (kind, type(value).__name__)
    group = own_kind if own_kind == "models" else kind
    total = totals[place.root_file, place.path, group, type_name, device, place.fill_share]
    total[0] += 0 if place.owner else place.weight * _count(value, kind)
    total[1] += place.weight * size


def _user_modules() -> dict[str, str]:
    """Each of the user's modules by name, with its file."""
    modules = [(name, module) for name, module in list(sys.modules.items()) if type(module) is ModuleType]
    files = {name: user_path(str(vars(module).get("__file__") or "")) for name, module in modules}
    return {"__main__": main_file() or ""} | {name: file for name, file in files.items() if file}


def _variables(modules: dict[str, str], frames: Iterable[FrameType]) -> Iterator[tuple[str, str, Any]]:
    """Globals and then locals, as (file, name, value). Last come a fit's own, which alone may hold a callback."""
    for module, file in modules.items():
        names = list(vars(sys.modules[module]).items())
        yield from ((file, name, value) for name, value in names if not name.startswith("__") and name not in _SHELL)
    for frame in frames:
        code, path = frame.f_code, user_path(frame.f_code.co_filename)
        if path and code.co_name != "<module>":
            yield from ((path, name, value) for name, value in locals_of(frame).items())
        elif keras_kind_of(code):
            yield from (("", f"{code.co_name}() {name}", value) for name, value in locals_of(frame).items())


def _record(spool: Spool, time_ns: int, totals: _Totals) -> None:
    largest = sorted(totals, key=lambda key: -totals[key][1])
    # Models and graphs are mostly native memory, of which only their number tells.
    commonest = sorted((key for key in totals if key[2] in ("models", "graphs")), key=lambda key: -totals[key][0])
    for key in {*largest[:ROWS_PER_RANKING], *commonest[:ROWS_PER_RANKING]}:
        group = dict(zip(("root_file", "path", "kind", "type", "device", "fill_share"), key))
        spool.add("censuses", time_ns=time_ns, objects=round(totals[key][0]), size_bytes=round(totals[key][1]), **group)


@functools.cache
def _kind(cls: Any) -> str:
    lineage = (f"{base.__module__}".partition(".")[0] + "." + base.__name__ for base in cls.__mro__)
    return next((_KINDS[name] for name in lineage if name in _KINDS), "objects")


def _size(value: Any, kind: str) -> tuple[int, str]:
    if kind == "tensors":
        device = value.device.rpartition("device:")[2].replace("CPU:0", "") or "CPU"
        return (value.shape.num_elements() or 0) * value.dtype.size, device
    if kind == "arrays":
        is_view = type(_of_array(value, "base")).__name__ in ("ndarray", "memmap", "mmap", "bytes")
        return 0 if is_view else _of_array(value, "nbytes"), "CPU"
    is_plain = type(value) in (str, bytes, bytearray, *_CONTAINERS)
    return sys.getsizeof(value) if is_plain else type(value).__basicsize__, "CPU"


def _of_array(array: Any, name: str) -> Any:
    """Past any property of a subclass."""
    return vars(sys.modules["numpy"].ndarray)[name].__get__(array)


def _count(value: Any, kind: str) -> int:
    is_function = kind == "graphs" and hasattr(type(value), "experimental_get_tracing_count")
    return int(value.experimental_get_tracing_count()) if is_function else 1


def _children(value: Any, kind: str, place: _Place, modules: dict[str, str]) -> Iterator[tuple[Any, _Place]]:
    cls = type(value)
    container = next((base for base in _CONTAINERS if issubclass(cls, base)), None)
    if kind == "arrays":
        yield _of_array(value, "base"), place._replace(owner=place.owner or (kind, cls.__name__))
    elif kind == "graphs" or issubclass(cls, (ModuleType, FrameType, CodeType)):
        return
    elif container and cls.__module__.partition(".")[0] != "tensorflow":
        length = container.__len__(value)
        stride = math.ceil(length / (MAX_ITEMS if place.owner else max(MAX_ITEMS // place.crowd, MIN_ITEMS))) or 1
        items = list(
            itertools.islice(dict.values(value) if container is dict else container.__iter__(value), 0, None, stride)
        )
        inside = _bounded(place, length, value.maxlen if cls is deque else None).step("[...]")
        crowd = place.crowd * (1 if place.owner else len(items))
        yield from zip(items, itertools.repeat(inside._replace(weight=place.weight * stride, crowd=crowd)))
    elif cls is _CACHE:
        inside = _bounded(place, value.cache_info().currsize, value.cache_info().maxsize).step("(...)")
        yield from zip(gc.get_referents(value), itertools.repeat(inside))
    elif cls is FunctionType:
        if value.__module__ in modules:
            yield value.__defaults__, place.step(".__defaults__")
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
                yield from zip(gc.get_referents(cell), [place.step(f".{name}")])
    elif issubclass(cls, type):
        if value.__module__ in modules:
            yield from ((item, place.step(f".{name}")) for name, item in list(vars(value).items()))
    else:
        owned = place._replace(owner=place.owner or (kind, cls.__name__))
        if cls.__module__ in modules or cls.__name__ == "SimpleNamespace":
            for name, item in _attributes(value):
                # A model's private attributes are Keras' own.
                yield item, owned if kind == "models" and name.startswith("_") else place.step(f".{name}")
        elif cls.__name__ in ("TrackedList", "ListWrapper", "_DictWrapper"):
            # Keras puts these in place of a layer's lists and dicts.
            owned = place.step("[...]")
        yield from zip(gc.get_referents(value)[:MAX_ITEMS], itertools.repeat(owned))


def _bounded(place: _Place, length: int, limit: int | None) -> _Place:
    """A container inside a growing one bounds nothing, so only the outermost counts."""
    is_outermost = not place.owner and "...]" not in place.path and "...)" not in place.path
    return place._replace(fill_share=length / limit) if limit and is_outermost else place


def _attributes(value: Any) -> list[tuple[str, Any]]:
    descriptors = [(name, item) for base in type(value).__mro__[:-1] for name, item in list(vars(base).items())]
    found: list[tuple[str, Any]] = []
    for name, descriptor in descriptors:
        with tolerating(AttributeError):
            if name == "__dict__" and type(descriptor) is GetSetDescriptorType:
                found += [(str(key), item) for key, item in list(descriptor.__get__(value).items())]
            elif type(descriptor) is MemberDescriptorType:
                found.append((name, descriptor.__get__(value)))
    return found
