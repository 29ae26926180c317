"""Every table of a run. A column's unit is the end of its name."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

TEXT, INT, FLOAT, BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()
# Text that repeats on very many rows.
LABEL = pa.dictionary(pa.int32(), pa.string())

UNITS = {
    "_bytes": "bytes",
    "_cores": "cores",
    "_mb": "MB",
    "_ms": "ms",
    "_ns": "ns",
    "_ps": "ps",
    "_share": "0 to 1",
    "_seconds": "s",
}


def unit_of(column: str) -> str | None:
    return next((unit for suffix, unit in UNITS.items() if f"_{column}".endswith(suffix)), None)


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    about: str


ORIGIN = (
    Column("host", LABEL, "The machine"),
    Column("rank", INT, "The worker's rank in a distributed job; null outside one"),
    Column("pid", INT, "The process; null for the host, and in traces that were imported or came from a server"),
)


@dataclass(frozen=True)
class Table:
    about: str
    own_columns: tuple[Column, ...]

    @property
    def columns(self) -> tuple[Column, ...]:
        return ORIGIN + self.own_columns

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])


def _table(about: str, *columns: Column) -> Table:
    return Table(about, columns)


WINDOW = Column("window_id", LABEL, "The op window: one profiler trace of one process")
# In thread_samples, it stands for a process's children that began and ended between two samples.
BRIEF_CHILDREN_TID = 0
TIME = Column("time_ns", INT, "When, on the host's clock")
SPAN = (Column("start_ns", INT, "Start, on the host's clock"), Column("end_ns", INT, "End, on the host's clock"))
SITE = (Column("file", TEXT, "The user's source file"), Column("line", INT, "The line in that file"))
PRODUCER = Column("producer", TEXT, "The user's outermost generator, __getitem__ or __next__ on the stack")
INTERVAL = Column("interval_ms", INT, "The time that one sample stands for, by which to weigh it")
STAT = (
    Column("name", LABEL, "The stat's name"),
    Column("int_value", INT, "Its value, if a signed integer"),
    Column("uint_value", pa.uint64(), "Its value, if an unsigned integer"),
    Column("double_value", FLOAT, "Its value, if a real number"),
    Column("text_value", LABEL, "Its value, if text or a reference to text"),
    Column("bytes_value", pa.binary(), "Its value, if binary"),
)
PLANE = Column("plane", LABEL, "The host or device, such as /host:CPU or /device:GPU:0")
LINE_ID = Column("line_id", INT, "The thread or stream, unique in its window")
EVENT_ID = Column("event_id", INT, "The event, unique in its window")
TYPE_ID = Column("type_id", INT, "The event type, unique in its window")
_FRAMES = pa.list_(pa.struct([("function", TEXT), ("file", TEXT), ("line", INT)]))
_STACK_COLUMNS = (
    *SPAN,
    Column("tid", INT, "The thread"),
    Column("thread", TEXT, "Its name in Python"),
    Column("samples", INT, "Times this stack was seen"),
    INTERVAL,
    Column("frames", _FRAMES, "The stack, outermost frame first"),
    Column("file", TEXT, "The innermost of the user's own files in the stack"),
    Column("line", INT, "The line in that file"),
    PRODUCER,
)

TABLES: dict[str, Table] = {
    "runs": _table(
        "One row per traced run, or per worker of a job. An imported run has none.",
        *SPAN,
        Column("command", pa.list_(TEXT), "The command that ran"),
        Column("exit_status", INT, "Its exit status; 128+N after signal N; null if tfprobe did not see it"),
        Column("made_by", TEXT, "trace, attach or block (the Python API)"),
        Column("ending", TEXT, "exited, duration, left (still running), lost (tfprobe was killed) or unknown (so far)"),
        Column("usable_cores", FLOAT, "Cores allowed at launch by affinity and cgroup quota"),
        Column("affinity_cores", INT, "Cores allowed at launch by affinity alone, which is what sizes thread pools"),
        Column("physical_cores", INT, "The machine's cores, not counting hyper-threads"),
        Column("job_size", INT, "How many workers its job has, as the launcher said; null outside one"),
    ),
    "processes": _table(
        "Every process of the traced program.",
        Column("parent_pid", INT, "Its parent"),
        Column("name", TEXT, "Its name when first seen"),
        Column("start_ns", INT, "When it was first seen"),
    ),
    "settings": _table(
        "Versions, build flags, thread settings, devices and allow-listed variables. A later row overrides.",
        TIME,
        Column(
            "kind",
            TEXT,
            "Such as python, package, build, variable, threads, eager, precision, device, library or trait",
        ),
        Column("name", TEXT, "What was recorded"),
        Column("value", TEXT, "Its value; null for a variable that the program removed"),
        *SITE,
    ),
    "notices": _table(
        "What was not captured, and why.",
        Column("signal", TEXT, "What is missing"),
        Column("reason", TEXT, "Why"),
    ),
    "loops": _table(
        "Places in the program that run TensorFlow: one row per function and call site.",
        Column("loop_id", INT, "The place, unique in its process"),
        Column("kind", TEXT, "fit, evaluate, predict, function, eager or session"),
        Column("function", TEXT, "The function called"),
        *SITE,
        Column("tid", INT, "The thread that first called it"),
    ),
    "spans": _table(
        "Each process's timeline, cut into stretches. A stretch's rows share its start and end, and add up to it.",
        Column("tid", INT, "The thread that was followed: the one that runs the steps"),
        *SPAN,
        Column(
            "kind",
            TEXT,
            "The innermost open span: import, tracing, step, first_call, fit, evaluate, predict, callbacks, "
            "checkpoints, input, tfprobe, python (none) or exit (the last row, of no length)",
        ),
        Column("loop_id", INT, "The row of loops that the step, or the Keras call around the span, belongs to"),
        Column("file", TEXT, "The user's file that opened the span; null for python"),
        Column("line", INT, "The line in that file"),
        Column("busy_ns", INT, "Its own time in the stretch"),
        Column("cpu_ns", INT, "For python: the whole process's CPU time meanwhile"),
        Column("entries", INT, "How many such spans began in the stretch"),
    ),
    "calls": _table(
        "The step clock: outermost calls into TensorFlow. After 20,000, a loop's quick untraced calls share rows.",
        Column("loop_id", INT, "Its row of loops"),
        *SPAN,
        Column("graph_id", INT, "The graph that it ran, in graph_ops; null if none was recorded"),
        Column("built_graph", BOOL, "Whether it paid for a new graph, or for XLA to compile new shapes"),
        Column("merged", INT, "How many calls the row stands for, from the first's start to the last's end; null if 1"),
        Column("busy_ns", INT, "The time inside those calls; null for a single one"),
    ),
    "overheads": _table(
        "Spans in which tfprobe slowed the process. Rules leave their time and memory out.",
        Column("kind", TEXT, "window (tracing and exporting ops), graph (reading one) or census (sizing variables)"),
        *SPAN,
    ),
    "graph_ops": _table(
        "The ops of each graph that ran, with those of the functions that it calls.",
        Column("graph_id", INT, "The graph, unique in its process"),
        Column("function", TEXT, "The function that holds the op"),
        Column("name", TEXT, "The op's name"),
        Column("op_type", TEXT, "Its type"),
        Column("requested_device", TEXT, "The device asked for; null leaves the choice to TensorFlow"),
        Column("dtypes", pa.list_(TEXT), "The types of the values that it takes and gives"),
        Column(
            "shapes", pa.list_(TEXT), "Its first inputs and outputs, such as ?x32; null for a scalar or an unknown rank"
        ),
        Column("elements", INT, "Size of its largest input or output; null if not fixed in the graph"),
        Column("has_gpu_kernel", BOOL, "Whether a GPU kernel takes these dtypes; null in a build with none"),
        Column("xla", BOOL, "Whether it is inside a function compiled with jit_compile=True"),
        *SITE,
        Column(
            "dims", pa.list_(pa.list_(INT)), "Its shapes as numbers; -1 for an unknown size, null for an unknown rank"
        ),
        Column(
            "element_bytes", pa.list_(INT), "Bytes per element of each; a variable's handle stands for the variable"
        ),
        Column("layer_id", INT, "The innermost Keras layer or optimizer that made it or its forward op, in components"),
        Column("layer", TEXT, "That layer's path without the outermost model, such as block/dense_1"),
        Column("is_backward", BOOL, "Whether it was made to compute another op's gradient"),
        Column("origin_file", TEXT, "The file that answers for it: its forward op's, or its Keras layer's constructor"),
        Column("origin_line", INT, "The line in that file"),
        Column("has_xla_kernel", BOOL, "Whether XLA can compile it with these dtypes; null where that is not known"),
        Column("path_id", INT, "For a forward op, the row of call_paths that ends in the line that made it"),
        Column("body", INT, "Its function, unique in its graph; 0 for the outermost"),
        Column("op_id", INT, "The op, unique in its body"),
        Column("inputs", pa.list_(INT), "The ops of that body whose results it takes"),
        Column("ports", pa.list_(INT), "Which result of each"),
        Column("argument", INT, "Which of its function's arguments it stands for, if any"),
        Column("results", pa.list_(INT), "Which of its function's results it gives"),
        Column("callees", pa.list_(INT), "The bodies that it runs; a loop's own, and then its condition"),
        Column("variable_id", INT, "The variable or table that it stands for, unique in its process"),
        Column("is_loss", BOOL, "True if a tape was asked for its gradient"),
        Column("is_stateful", BOOL, "Whether TensorFlow says that it has state or side effects"),
        Column("stride", INT, "For a sliding window, the product of its strides"),
        Column("equation", TEXT, "For an Einsum"),
        Column("zero_share", FLOAT, "For a large constant that a product takes, the part of it that is zero"),
    ),
    "whole_graphs": _table(
        "The graphs all of whose ops are in graph_ops.",
        Column("graph_id", INT, "The graph"),
    ),
    "step_inputs": _table(
        "Counts of the inputs of a few steps in op windows, and of the arrays that Keras was given. It holds no value.",
        Column("loop_id", INT, "Its row of loops; null for an array"),
        Column("graph_id", INT, "The graph that took it"),
        Column("argument", INT, "As in graph_ops"),
        Column("file", TEXT, "For an array, the user's file that gave it to Keras"),
        Column("line", INT, "The line in that file"),
        Column("dims", pa.list_(INT), "Its shape"),
        Column("is_same", BOOL, "Whether the call before had the same; null if that is not known"),
        Column("zero_share", FLOAT, "The part that is zero, in a sample of its rows; null if small, or on a device"),
        Column("is_one_hot", BOOL, "Whether each row is zeros with at most a single one"),
        Column("padding_share", FLOAT, "The part of its second axis that only fills each sequence up"),
    ),
    "plans": _table(
        "What each fit() set out to do. One that ends by itself adds a row of no epochs.",
        TIME,
        *SITE,
        Column("epochs", INT, "The epochs to come"),
        Column("steps", INT, "The steps in each; null if Keras did not know"),
        Column("has_arrays", BOOL, "Whether it was given arrays, which are the same in each epoch"),
        Column("is_counted", BOOL, "Whether steps_per_epoch was given, so that an epoch need not be one pass"),
    ),
    "matmul_speeds": _table(
        "What the program's cores reached on a plain float32 matmul, just after it had ended.",
        Column("gflops", FLOAT, "Billions of operations a second, at best"),
    ),
    "growing_lines": _table(
        "Sampled lines that make an array anew from itself and more, as x = np.append(x, more) does.",
        *SITE,
        Column("call", TEXT, "The function, such as append or concat"),
    ),
    "graphs": _table(
        "The size of each graph whose ops were read.",
        Column("graph_id", INT, "The graph, as in graph_ops"),
        Column("ops", INT, "Its own ops, without those of the functions that it calls"),
        Column("weight_bytes", INT, "Its trainable variables"),
        Column("optimizer_bytes", INT, "The variables that are named like an optimizer's"),
        Column("state_bytes", INT, "Its other variables"),
    ),
    "compilations": _table(
        "Each call that gave a graph under XLA tensors of shapes that it had not met, after its first.",
        Column("loop_id", INT, "Its row of loops"),
        Column("start_ns", INT, "Start of its row of calls"),
        Column("shapes", TEXT, "Those of its first tensors"),
    ),
    "tracings": _table(
        "Each graph that a call built: a tf.function's trace, or a Session's graph that had grown.",
        Column("loop_id", INT, "Its row of loops"),
        Column("start_ns", INT, "Start of its row of calls"),
        Column("owner_id", INT, "The tf.function or tf.Graph object, unique in its process"),
        Column(
            "arguments",
            pa.list_(pa.struct([("name", TEXT), ("kind", TEXT), ("value", TEXT)])),
            "What it was traced for. The kind is tensor, value or object; a string is stored as a salted hash",
        ),
        Column("file", TEXT, "The user's file that made the tf.function, or the graph's newest op"),
        Column("line", INT, "The line in that file"),
    ),
    "components": _table(
        "Keras objects, with the line that made each.",
        TIME,
        Column("kind", TEXT, "layer, embedding (also listed as a layer), optimizer, dataset, callback or call"),
        Column("name", TEXT, "A layer's name; fit, evaluate or predict for a call; otherwise the class"),
        Column("class", TEXT, "Its class"),
        Column("shape", TEXT, "An embedding's rows and width, such as 500x32"),
        *SITE,
        Column("component_id", INT, "The object, unique in its process; an embedding shares its layer's"),
        Column(
            "arguments",
            pa.list_(pa.struct([("name", TEXT), ("value", TEXT)])),
            "Those that set how much work it does, such as save_freq or batch_size",
        ),
        Column("path_id", INT, "The row of call_paths that ends in that line"),
    ),
    "dataset_stages": _table(
        "The stages of each distinct tf.data pipeline that was iterated, as written.",
        Column("pipeline_id", INT, "The pipeline, unique in its process"),
        Column("reader_kind", TEXT, "fit, evaluate or predict, if Keras read it"),
        Column("reader_line", INT, "The user's line that began to read it"),
        Column("position", INT, "Counted from the source"),
        Column("stage", TEXT, "Such as TensorSlice, Map or Batch"),
        *SITE,
        Column(
            "size", INT, "Its batch, buffer, count, shards or rows; -1 for an endless repeat, and for a cache in memory"
        ),
        Column("element_bytes", INT, "The size of an element that it gives, where that is fixed"),
        Column(
            "varies", TEXT, "Whether it can give something else in another pass: no, random or unknown (Python, state)"
        ),
        Column("made_by", TEXT, "The library's function that the user's line called, such as map or list_files"),
        Column("consumer", INT, "The position of the stage that reads it; null for the last"),
    ),
    "batches": _table(
        "The size of a batch, each time that the program began to read other training data.",
        TIME,
        Column("source", TEXT, "Where it was seen: fit (its arguments), strategy (a distributed dataset) or dataset"),
        Column("examples", INT, "In one step, over all the replicas; null if it could not be told"),
        Column("replicas", INT, "Of the distribution strategy; 1 with none"),
        Column("steps_per_call", INT, "Keras' steps_per_execution"),
    ),
    "metrics": _table(
        "The metrics that Keras' fit reported at the end of each epoch.",
        TIME,
        Column("epoch", INT, "Counted from 0 in its fit"),
        Column("name", TEXT, "Such as loss or val_accuracy"),
        Column("value", FLOAT, "Its value; null if it was NaN or infinite"),
    ),
    "line_samples": _table(
        "Samples by the wall clock of the stepping thread, and one that makes input.",
        TIME,
        INTERVAL,
        Column("is_stepping", BOOL, "Whether this is the thread that runs the steps"),
        Column("activity", TEXT, "graph, eager, input, keras (its loop and callbacks), setup or python"),
        *SITE,
        Column("function", TEXT, "The user's function at that line"),
        PRODUCER,
        Column("span", TEXT, "The kind of the innermost span open on the stepping thread, as in spans"),
        Column("is_in_model", BOOL, "Whether the thread is inside an eager call of a Keras layer or model"),
        Column("callback", TEXT, "The Keras callback that it is in, by class and method"),
        Column("callee", TEXT, "The library's Python function that the user's line called"),
        Column("path_id", INT, "Its row of call_paths; null where no other line of the user's led to it"),
        Column("is_reading", BOOL, "Whether the thread is reading a tensor's value, and so waits until it is there"),
    ),
    "call_paths": _table(
        "The user's lines that led to a sampled line, an op or a Keras object.",
        Column("path_id", INT, "The path, unique in its process"),
        Column("callers", _FRAMES, "Those lines, outermost first"),
    ),
    "source_loops": _table(
        "The loops and comprehensions of the user's source that hold a sampled line, a caller of one, or an op's line.",
        *SITE,
        Column("last_line", INT, "Where its body ends"),
    ),
    "tape_samples": _table(
        "Samples of the oldest eager gradient tape that held tensors.",
        TIME,
        Column("opened_ns", INT, "When it was first opened"),
        Column("is_persistent", BOOL, "Whether it outlasts its gradients"),
        *SITE,
    ),
    "thread_owners": _table(
        "The library that each thread, other than a main one, was first seen sleeping in.",
        Column("tid", INT, "The thread"),
        Column("owner", TEXT, "TensorFlow, Python, OpenMP or OpenBLAS"),
    ),
    "censuses": _table(
        "The largest things that the user's variables keep alive. Taken only once memory grows, or has run out.",
        TIME,
        Column("root_file", TEXT, "The user's file that has the variable"),
        Column("path", TEXT, "From the variable to the objects, such as agent.memory[...]"),
        Column("kind", TEXT, "tensors, arrays, models, graphs or objects"),
        Column("type", TEXT, "Their class"),
        Column("device", TEXT, "CPU, or such as GPU:0"),
        Column("objects", INT, "How many; for a tf.function, its traces"),
        Column("size_bytes", INT, "Their data. A graph's or a model's native memory is not counted"),
        Column("fill_share", FLOAT, "How full their container is, if it has a maxlen or a maxsize"),
    ),
    "holder_lines": _table(
        "For a path in censuses, a line that adds to a container of that name, found in the source.",
        Column("root_file", TEXT, "As in censuses"),
        Column("path", TEXT, "As in censuses"),
        *SITE,
        Column("bound_line", INT, "A line of that file that keeps the container from growing for ever; null if none"),
        Column("bound_items", INT, "The length that it allows, where the source gives it as a number"),
    ),
    "exhaustions": _table(
        "Processes that ended in ResourceExhaustedError.",
        TIME,
        Column("request", TEXT, "TensorFlow's account of the allocation that failed"),
        *SITE,
    ),
    "memory_kills": _table(
        "Processes that the kernel killed for memory.",
        TIME,
        Column("rss_bytes", INT, "Its resident memory when last seen"),
        Column("limit_bytes", INT, "The cgroup's limit; null if there was only the machine's"),
    ),
    "gpu_op_types": _table(
        "Op types with a GPU kernel for at least one dtype. Recorded for eager loops, which have no graph.",
        Column("op_type", TEXT, "The op type"),
    ),
    "rnn_calls": _table(
        "Each distinct way in which a Keras RNN layer was called.",
        Column("layer", TEXT, "The layer's name"),
        Column("scope", TEXT, "The name scope of its ops"),
        Column("library", TEXT, "keras (version 3) or tf_keras (version 2)"),
        Column("class", TEXT, "The Keras class that it is or extends: LSTM, GRU, SimpleRNN, RNN..."),
        Column("cell", TEXT, "Its cell's class; with its module if not Keras' own"),
        Column("activation", TEXT, "The function's name; with its module if not Keras' or TensorFlow's own"),
        Column("recurrent_activation", TEXT, "Likewise"),
        Column("dropout", FLOAT, "The layer's argument"),
        Column("recurrent_dropout", FLOAT, "The layer's argument"),
        Column("units", INT, "The layer's argument"),
        Column("unroll", BOOL, "The layer's argument"),
        Column("use_bias", BOOL, "The layer's argument"),
        Column("reset_after", BOOL, "The layer's argument; GRU only"),
        Column("use_cudnn", TEXT, "The layer's argument; Keras 3 only"),
        Column("masked", BOOL, "Whether it was given a mask"),
        Column("xla", BOOL, "Whether it was called inside a function compiled by XLA"),
        Column("v1_graph", BOOL, "Whether it was called in TensorFlow 1 graph mode"),
        Column("generic_loop", BOOL, "Whether Keras 3 chose its generic loop, as it always does with no GPU"),
        *SITE,
    ),
    "host_samples": _table(
        "The cores and memory open to the program, per sampling interval.",
        *SPAN,
        Column("usable_cores", FLOAT, "Cores allowed to the threads that ran, by affinity and cgroup quota"),
        Column("idle_cores", FLOAT, "Idle cores among those allowed at launch, counting every program"),
        Column("throttled_share", FLOAT, "Quota periods in which the cgroup used its CPU quota up; null with no quota"),
        Column("available_bytes", INT, "Memory left before the machine's or the cgroup's limit"),
    ),
    "thread_samples": _table(
        "What each thread did in a sampling interval. A thread that did not run has no row.",
        *SPAN,
        Column("tid", INT, "The thread; equal to pid for the main thread, and 0 for children too brief to be sampled"),
        Column("name", TEXT, "Its name in the operating system"),
        Column("cpu_ns", INT, "Time on a core"),
        Column("wait_ns", INT, "Time runnable but waiting for a core"),
        Column("voluntary_switches", INT, "Times it blocked"),
        Column("involuntary_switches", INT, "Times it was preempted"),
    ),
    "process_samples": _table(
        "Each process's memory, read from outside.",
        TIME,
        Column("rss_bytes", INT, "Resident memory"),
        Column("shared_bytes", INT, "The part of it that is mapped files or shared memory"),
        Column("reserved_bytes", INT, "Private writable address space, whether or not it has been touched"),
        Column("pss_bytes", INT, "Resident memory with shared pages split among their users; read less often"),
        Column("peak_bytes", INT, "The most resident memory so far, which the kernel tracks between samples"),
    ),
    "speed_samples": _table(
        "The machine's speed while the program ran, which drifts: one small piece of work, timed again and again.",
        TIME,
        Column("work_ns", INT, "The CPU time that it took"),
    ),
    "heap_samples": _table(
        "Memory in use inside each process that imported TensorFlow.",
        TIME,
        Column("live_bytes", INT, "Bytes that malloc has handed out and not got back"),
        Column("freed_bytes", INT, "Bytes that it has got back and keeps"),
    ),
    "heap_lines": _table(
        "Net heap change per second, credited to the user's line that was running. A hint, not an account.",
        TIME,
        *SITE,
        Column("growth_bytes", INT, "The net change"),
    ),
    "allocator_samples": _table(
        "TensorFlow's allocator on each device. The CPU has statistics only with oneDNN on.",
        TIME,
        Column("device", TEXT, "Such as GPU:0"),
        Column("current_bytes", INT, "Bytes in use"),
        Column("peak_bytes", INT, "The most so far"),
    ),
    "gpu_samples": _table(
        "Each GPU as NVML sees it.",
        TIME,
        Column("gpu", INT, "NVML's index"),
        Column("name", TEXT, "The model"),
        Column("busy_share", FLOAT, "Time with a kernel running, from any program"),
        Column("used_bytes", INT, "Memory in use by all programs"),
        Column("program_bytes", INT, "Memory in use by the traced processes; null if NVML lists none of them"),
        Column("total_bytes", INT, "Its memory"),
        Column("uuid", TEXT, "The start of its UUID, by which CUDA_VISIBLE_DEVICES can name it"),
    ),
    "python_stacks": _table(
        "Stacks of running Python threads from py-spy, counted per chunk of time. Use shares: samples get lost.",
        *_STACK_COLUMNS,
    ),
    "wall_stacks": _table(
        "As python_stacks, but by the wall clock: waiting threads count too. From attach, and Pythons before 3.11.",
        *_STACK_COLUMNS,
    ),
    "scalene_lines": _table(
        "Scalene's figures for the user's lines, from trace --scalene.",
        *SITE,
        Column("python_share", FLOAT, "Its part of the run's time, in the Python interpreter"),
        Column("native_share", FLOAT, "Its part of the run's time, in native code"),
        Column("system_share", FLOAT, "Its part of the run's time, in the kernel or waiting"),
        Column("allocated_mb", FLOAT, "Memory that it allocated"),
        Column("peak_mb", FLOAT, "The most that it held"),
        Column("python_memory_share", FLOAT, "The part of that memory that is Python objects"),
    ),
    "windows": _table(
        "One row per profiler trace file.",
        WINDOW,
        *SPAN,
        Column("path", TEXT, "The file, relative to the run folder"),
        Column("hostnames", pa.list_(TEXT), "As the file gives them"),
        Column("errors", pa.list_(TEXT), "The profiler's errors, such as a failure to load CUPTI"),
        Column("warnings", pa.list_(TEXT), "The profiler's warnings"),
    ),
    "planes": _table(
        "The hosts and devices in each window, with or without events.",
        WINDOW,
        PLANE,
        Column("source_id", INT, "The id in the file; not unique"),
    ),
    "lines": _table(
        "The threads and streams in each window.",
        WINDOW,
        PLANE,
        LINE_ID,
        Column("name", TEXT, "Its name"),
        Column("display_name", TEXT, "Its name for display"),
        Column("source_id", INT, "The id in the file; a hash, not a thread id"),
        Column("display_id", INT, "The file's id for display"),
        Column("timestamp_ns", INT, "The file's base for its events' offsets"),
        Column("duration_ps", INT, "Its length in the file; usually 0"),
    ),
    "event_types": _table(
        "The event metadata of each window.",
        WINDOW,
        PLANE,
        TYPE_ID,
        Column("source_id", INT, "The id in the file, unique in its plane"),
        Column("name", TEXT, "The name of its events"),
        Column("display_name", TEXT, "Its name for display"),
        Column("metadata", pa.binary(), "Its opaque payload"),
        Column("child_ids", pa.list_(INT), "The source_id of each child"),
    ),
    "events": _table(
        "Exactly one row per XEvent.",
        WINDOW,
        EVENT_ID,
        PLANE,
        LINE_ID,
        Column("line_name", LABEL, "The thread's or stream's name"),
        TYPE_ID,
        Column("name", LABEL, "The event's name"),
        *SPAN,
        Column("offset_ps", INT, "Exact start after its line's timestamp_ns"),
        Column("duration_ps", INT, "Exact duration"),
        Column("occurrences", INT, "For an aggregated event, which has no offset: how many it stands for"),
    ),
    "hlo_instructions": _table(
        "The instructions of each XLA module that ran in a window. Those fused into another have no row.",
        WINDOW,
        Column("module", LABEL, "The module's name"),
        Column("program_id", INT, "The module, unique in its process"),
        Column("hlo_op", TEXT, "The instruction, unique in its module"),
        Column("opcode", TEXT, "Such as fusion or custom-call"),
        Column("target", TEXT, "The library function of a custom-call"),
        Column("op_name", TEXT, "The op that answers for it: its largest product, else the one that XLA names"),
        Column("op_type", TEXT, "That op's type"),
        Column("fused_ops", pa.list_(TEXT), "Every op that has a part in it"),
        Column("file", TEXT, "The user's file, where the module has it, as JAX's do"),
        Column("line", INT, "The line in that file"),
        Column("product", TEXT, "matmul or convolution, if it holds one"),
        Column("dtype", TEXT, "The type that this multiplies"),
        Column("sizes", pa.list_(INT), "A matmul's rows, depth and columns; a convolution's channels, in and out"),
        Column("flops", FLOAT, "The multiplications and additions of its products, in one execution"),
    ),
    "event_stats": _table("One row per stat of an event.", WINDOW, EVENT_ID, *STAT),
    "event_type_stats": _table("One row per stat of an event type.", WINDOW, TYPE_ID, *STAT),
    "plane_stats": _table("One row per stat of a plane.", WINDOW, PLANE, *STAT),
}
