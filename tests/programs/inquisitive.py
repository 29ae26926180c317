"""Looks at every hook, interrupts them all over, and listens for calls to its own objects. Prints what it found."""

import copy
import ctypes
import dataclasses
import dis
import functools
import importlib.util
import inspect
import itertools
import json
import numbers
import operator
import os
import pickle
import signal
import sys
import tempfile
import threading
import traceback
import types

import cloudpickle
import numpy as np

specs = [importlib.util.find_spec("tensorflow") for _ in range(2)]
found = {"specs": specs[0] == specs[1] == pickle.loads(pickle.dumps(specs[0]))}

import tensorflow as tf  # noqa: E402
from tensorflow.keras.preprocessing.sequence import pad_sequences  # noqa: E402

keras, hooks = tf.keras, sys.modules["_tfprobe_agent.hooks"]
if importlib.util.find_spec("tf_keras"):
    import tf_keras  # noqa: F401
AGENT = os.path.dirname(hooks.__file__)
step, ones = tf.function(lambda x: x + 1), tf.ones(1)


def outcome(action, *args):
    try:
        return action(*args)
    except Exception as error:
        return type(error)


def calls_by_the_agent():
    """To objects of the program's, by way of conversions, comparisons and properties."""
    heard = set()

    def spy(method):
        def listen(self, *args):
            frame = sys._getframe(1)
            while frame.f_code.co_filename.endswith(("weakref.py", "inspect.py")):
                frame = frame.f_back
            if frame.f_code.co_filename.startswith(AGENT):
                heard.add(f"{type(self).__name__}.{method.__name__} from {frame.f_code.co_name}")
            return method(self, *args)

        return listen

    def spied(name, base, *methods):
        return type(name, (base,), {method: spy(getattr(base, method)) for method in methods})

    Float, Key = spied("Float", float, "__float__", "__bool__"), spied("Key", str, "__str__", "__eq__", "__hash__")
    Flag = spied("Flag", int, "__bool__", "__int__", "__index__")

    @numbers.Real.register
    class Lazy:
        @spy
        def __float__(self):
            return 1.0

    class Cell(keras.layers.SimpleRNNCell):
        use_cudnn = reset_after = property(spy(lambda self: True))

    class Logs(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs):
            logs.update({Key("subclass"): Float(2.5), "lazy": Lazy(), "numpy": np.float32(0.5)})

    tf.config.run_functions_eagerly(Flag(0))
    rnn = spied("Recurrent", keras.layers.RNN, "__hash__", "__eq__")(Cell(2), unroll=True)
    model = keras.Sequential([keras.Input((1, 1)), rnn])
    model.compile("sgd", "mse")
    model.fit(np.ones((4, 1, 1)), np.ones((4, 2)), batch_size=Flag(2), callbacks=[Logs()], verbose=0)
    return sorted(heard)


@dataclasses.dataclass(frozen=True)
class Frozen(Exception):
    code: int


def raise_frozen(*_):
    raise Frozen(1)


def time_out(*args):
    del args
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    raise TimeoutError(110, "timed out")


def by_signal(handler):
    signal.signal(signal.SIGALRM, handler)
    signal.raise_signal(signal.SIGALRM)


INTERRUPTIONS = {
    TimeoutError: lambda: by_signal(time_out),
    TypeError: lambda: by_signal(operator.add),
    Frozen: lambda: by_signal(functools.partial(raise_frozen)),
    # As a debugger's quit does.
    ValueError: lambda: int("quit"),
}


def lost_interruptions():
    """One at each line of the agent's that a step runs."""
    lost, tried = [], 0
    for kind, interrupt in INTERRUPTIONS.items():
        for nth in itertools.count():
            lines, places = itertools.count(), []

            def tracer(frame, event, _, nth=nth, lines=lines, places=places, interrupt=interrupt):
                is_agents = event == "line" and frame.f_code.co_filename.startswith(AGENT)
                # No signal or thread can raise at the no-op of a `try:`, which is outside every handler.
                if is_agents and frame.f_code.co_code[frame.f_lasti] != dis.opmap["NOP"] and next(lines) == nth:
                    places.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
                    interrupt()
                return tracer

            sys.settrace(tracer)
            result = outcome(step, ones)
            sys.settrace(None)
            if not places:
                break
            tried += 1
            lost += [f"{kind.__name__} in {places[0]}"] * (result is not kind)
    return {"lost": lost, "tried": tried}


def frames_of_a_timeout():
    def tracer(frame, *_):
        if frame.f_code.co_name == "open_step":
            by_signal(time_out)

    sys.settrace(tracer)
    try:
        step(ones)
    except TimeoutError as error:
        return [frame.filename for frame in traceback.extract_tb(error.__traceback__) if AGENT in frame.filename]
    finally:
        sys.settrace(None)


def captured_line():
    """A thread captures stderr around a write, while the agent is in the profiler."""
    libc, profiler = ctypes.CDLL(None), sys.modules["_tfprobe_agent.windows.profiler"]
    quietly, threads = profiler.quietly, []

    def capture(file):
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        libc.fputs(b"captured\n", ctypes.c_void_p.in_dll(libc, "stderr"))
        os.dup2(saved, 2)

    def after_the_thread(action):
        profiler.quietly = quietly
        threads.append(threading.Thread(target=capture, args=(file,)))
        threads[0].start()
        threads[0].join(0.2)
        action()

    with tempfile.TemporaryFile() as file:
        profiler.quietly = lambda folder, action: quietly(folder, lambda: after_the_thread(action))
        while not threads:
            step(ones)
        threads[0].join()
        file.seek(0)
        return file.read().decode()


def child_has_own_switch_interval():
    """If it is forked in the moment that a census makes the interval long."""
    module, own = sys.modules["_tfprobe_agent.alone"], sys.getswitchinterval()
    with module.alone():
        if not (child := os.fork()):
            os._exit(module._get() != own)
    return os.waitpid(child, 0)[1] == 0


def unpickled(dumps, function):
    loaded = pickle.loads(dumps(function))
    return loaded is function, loaded.__qualname__


def by_name(dumps, function):
    """What is sent by value has no fixed bytes."""
    return dumps(function) if unpickled(dumps, function)[0] else None


LOOKS = {
    "pickle": functools.partial(unpickled, pickle.dumps),
    "cloudpickle": functools.partial(unpickled, cloudpickle.dumps),
    "pickled bytes": functools.partial(by_name, pickle.dumps),
    "members": lambda function: [name for name in dir(function) if hasattr(function, name)],
    "copy": lambda function: copy.deepcopy(function) == function,
    **{name: operator.attrgetter(name) for name in ("__name__", "__qualname__", "__module__", "__doc__", "__code__")},
    **{look.__name__: look for look in (repr, hash, inspect.signature, inspect.getfullargspec, inspect.getsourcefile)},
    **{look.__name__: look for look in (inspect.isfunction, inspect.isbuiltin, inspect.getsource, inspect.getmodule)},
}


def functions_of(value):
    return [value.fget, value.fset] if isinstance(value, property) else [value]


def every_name():
    """Of every module and of its classes, with what it stands for."""
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), types.ModuleType)]
    spaces = {id(module): module for module in modules if AGENT not in str(vars(module).get("__file__"))}
    for module in list(spaces.values()):
        spaces.update({id(value): value for value in vars(module).values() if issubclass(type(value), type)})
    own = (space for space in spaces.values() if "_tfprobe_agent" not in str(vars(space).get("__module__")))
    return [(space, name, value) for space in own for name, value in list(vars(space).items())]


def is_agents(value):
    function = value if type(value) is types.FunctionType else vars(type(value)).get("__repr__")
    return type(function) is types.FunctionType and function.__code__.co_filename.startswith(AGENT)


def unlike_the_originals():
    """Each hook under each of its names, beside what has that name once all hooks are off."""
    ((spool, replaced),) = hooks._replaced.items()
    ids = {id(function) for hook in replaced for function in hook[2:]}
    names = [(space, name) for space, name, value in every_name() if id(value) in ids]

    def look():
        seen = {(space, name): functions_of(getattr(space, name)) for space, name in names}
        return seen, {
            (f"{space.__name__}.{name}", what): [outcome(action, function) for function in functions]
            for (space, name), functions in seen.items()
            for what, action in LOOKS.items()
        }

    def twins(seen):
        return {(one, other) for one, other in itertools.combinations(seen, 2) if seen[one][0] is seen[other][0]}

    hooked, hooked_looks = look()
    hooks.unwatch(spool)
    # Names that were imported since.
    for hook, (space, name) in itertools.product(reversed(replaced), names):
        if vars(space)[name] is hook[3]:
            setattr(space, name, hook[2])
    plain, plain_looks = look()
    return {
        "names": len(names),
        "looks": [key for key in plain_looks if hooked_looks[key] != plain_looks[key]],
        "unequal": [name for _, name in plain if hooked[_, name] != plain[_, name]],
        "parted": [one[1] for one, _ in twins(plain) - twins(hooked)],
        "unlisted": [name for _, name, value in every_name() if any(map(is_agents, functions_of(value)))],
    }


public = pad_sequences, keras.utils.pad_sequences, tf.compat.v1.config.run_functions_eagerly
found["pickled"] = outcome(lambda: pickle.loads(pickle.dumps(public))) == public
found["captured"] = captured_line()
found["switch"] = child_has_own_switch_interval()
found["heard"] = calls_by_the_agent()
found["interruptions"] = lost_interruptions()
found["frames"] = frames_of_a_timeout()
for _ in range(25):
    step(ones)  # afterwards
found["hooks"] = unlike_the_originals()
print(json.dumps(found))
