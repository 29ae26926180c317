"""Each edit, as a before and an after. The notes are those that the witness would take, without columns."""

import re
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from tfprobe.analysis.library import load_rules
from tfprobe.analysis.verdicts import Location
from tfprobe.tuning.candidates import candidates, edited_files
from tfprobe.tuning.edits import all_edits
from tfprobe.tuning.seen import Seen, users_own

FILE = Path("/project/train.py")
PHASES = dict.fromkeys(("input", "training", "validation", "tuner", "checkpoints"), 1)
FIT = {
    "rows": 640,
    "batch": None,
    "steps": 64,
    "epochs": 10,
    "is_eager": False,
    "uses_xla": False,
    "watches_batches": False,
}
STAGES = {"from_tensor_slices": "TensorSlice", "map": "Map"}


class Program:
    def __init__(self, text, encoding="utf-8"):
        self.text, self.encoding = dedent(text).lstrip("\n"), encoding
        self.notes, self.pipelines, self.findings, self.survey = [], [], [], {}

    def site(self, words):
        return [str(FILE), self.text[: self.text.index(words)].count("\n") + 1, None]

    def ran(self, kind, words, **facts):
        self.notes.append({"kind": kind, "site": self.site(words), "calls": 100, "seconds": 5, **facts})
        return self

    def fitted(self, **facts):
        return self.ran("fit", "fit(", **FIT | {"calls": 1, "compiled_at": self.site("compile(")} | facts)

    def traced(self, words, definition, **arguments):
        defined_at = (str(FILE), self.site(definition)[1], re.search(r"def (\w+)", self.text)[1])
        given = {name.lstrip("_"): one for name, one in arguments.items()}
        facts = {"traces": 9, "tracing_seconds": 1, "uses_xla": False, "defined_at": defined_at, "arguments": given}
        return self.ran("function", words, **facts)

    def piped(self, *methods, varies="no", all_bytes=None, has_extras=False):
        """`varies` is that of its maps."""
        stages = [
            {
                "stage": STAGES.get(name, name.capitalize()),
                "site": self.site(f".{name}("),
                "varies": {"shuffle": "random", "map": varies}.get(name, "no"),
                "all_bytes": all_bytes,
                "has_extras": has_extras,
            }
            for name in methods
        ]
        self.pipelines.append({"reader": None, "passes": 3, "stages": stages})
        return self

    def edits(self, name):
        contents = {FILE: self.text.encode(self.encoding)}
        self.seen = Seen(contents, self.notes, self.pipelines, self.findings, PHASES, self.survey, free_bytes=1e9)
        return list(all_edits()[name](self.seen))

    def after(self, name, which=0):
        edit = self.edits(name)[which]
        text = edited_files(self.seen, [edit])[FILE].decode(self.encoding)
        compile(text.lstrip("\ufeff"), "after", "exec")
        return text


def text(lines):
    return dedent(lines).lstrip("\n")


def test_rules_name_only_edits_that_exist():
    sections = (section for rule in load_rules().values() for section in rule.sections.values())
    named = {name for section in sections for name in section.get("edits", "").split()}
    assert set() < named <= all_edits().keys()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("m.predict(x)", "m.predict_on_batch(x)"),
        ("m.predict(f(x), verbose=0, batch_size=1)[0]  # é", "m.predict_on_batch(f(x))[0]  # é"),
        ("m.predict(verbose=0, x=x)", "m.predict_on_batch(x=x)"),
        ("m.predict(\n    (x),  # one\n    verbose=0,\n)", "m.predict_on_batch(\n    (x),  # one\n)"),
    ],
)
def test_predict_on_batch(before, after):
    assert Program(before).ran("predict", "predict", rows=1).after("predict-on-batch") == after


@pytest.mark.parametrize(
    ("call", "rows"), [("m.predict(x, callbacks=[c])", 1), ("m.predict(x)", None), ("m.predict(x)", 5000)]
)
def test_predict_stays_where_one_batch_is_not_the_same(call, rows):
    assert Program(call).ran("predict", "predict", rows=rows).edits("predict-on-batch") == []


@pytest.mark.parametrize(
    ("head", "newline", "encoding"),
    [("", "\r\n", "utf-8"), ("", "\n", "utf-8-sig"), ("# coding: latin-1\n", "\n", "latin-1")],
)
def test_a_file_keeps_its_encoding_its_tabs_and_its_line_ends(head, newline, encoding):
    def saved(*lines):
        return head + newline.join(["if 'é':", "\tm.compile(", "\t\t'adam',", *lines, "\t)", "m.fit(x)"])

    program = Program("", encoding)
    program.text = saved()
    assert program.fitted().after("steps-per-execution") == saved("\t\tsteps_per_execution=32,")


@pytest.mark.parametrize(("steps", "size"), [(101, 101), (90, 30), (131, None)])
def test_steps_per_execution_divides_an_epoch(steps, size):
    program = Program("m.compile()\nm.fit(d, steps_per_epoch=n)").fitted(steps=steps)
    assert [edit.title for edit in program.edits("steps-per-execution")] == [f"steps_per_execution={size}"] * bool(size)


def test_steps_per_execution_leaves_batch_callbacks_alone():
    assert Program("m.compile()\nm.fit(d)").fitted(watches_batches=True).edits("steps-per-execution") == []


@pytest.mark.parametrize(
    ("kind", "before", "facts", "after"),
    [
        ("predict", "m.predict(x, 8)", {"rows": 9999, "batch": 8}, "m.predict(x, 128)"),
        ("evaluate", "m.evaluate(x, y)", {"rows": 9999, "batch": None}, "m.evaluate(x, y, batch_size=512)"),
        ("adapt", "n.adapt(data)", {"is_dataset": True, "batch": None}, "n.adapt(data.batch(1024))"),
    ],
)
def test_larger_batch(kind, before, facts, after):
    assert Program(before).ran(kind, kind, **facts).after("larger-batch") == after


def test_a_batch_that_training_shares_is_not_raised():
    program = Program("d = d.batch(8)\nm.compile()\nm.fit(d)\nm.predict(d)")
    facts = {"is_dataset": True, "rows": None, "batch": 8, "batched_at": program.site("batch")}
    assert program.fitted(**facts).ran("predict", "predict", **facts).after("larger-batch") == program.text.replace(
        "predict(d", "predict(d.rebatch(128)"
    )


def test_eager_off_turns_only_the_switches_that_took_effect():
    program = Program("run_functions_eagerly(DEBUG)\nm.compile(run_eagerly=True)\nm.fit()\nn.compile(run_eagerly=True)")
    assert program.ran("switch", "run_functions").fitted(is_eager=True).after("eager-off") == (
        "run_functions_eagerly(False)\nm.compile()\nm.fit()\nn.compile(run_eagerly=True)"
    )
    program = Program("m.compile()\nm.run_eagerly = True\nm.fit()").fitted(is_eager=True)
    assert program.after("eager-off") == program.text.replace("True", "False")


def test_what_may_also_hold_for_code_that_has_not_run_needs_a_whole_run():
    assert Program("m.compile()\nm.fit(d)\nm.predict(d, steps=5)").fitted().edits("steps-per-execution")[0].doubt
    program = Program("def load(d):\n    return d.map(f)\nload(train)\nload(test)").piped("map")
    program.edits("cache")
    assert all("load()" in one.edit.doubt for one in candidates(program.seen) if one.edit.is_for_input)
    assert not any(edit.doubt for edit in program.edits("cache"))


STEP = """
    import tensorflow as tf
    {before}

    def step(x):
        with tf.GradientTape() as tape:
            loss = {loss}
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        {last}
    for epoch in range(9):
        {between}
        step(x)
"""


def stepping(before="", loss="model(x)", last="return loss", between="pass"):
    return Program(STEP.format(before=before, loss=loss, last=last, between=between)).ran("gradient", "tape.gradient")


def test_a_step_is_decorated():
    program = stepping(
        before="scale = 2", loss="scale * model(x) + tf.random.normal([])", last="metric.update_state(loss)"
    )
    assert program.after("tf-function") == program.text.replace("def step", "@tf.function\ndef step")
    assert [(edit.obstacle, edit.doubt) for edit in program.edits("tf-function")] == [(None, None)] * 2


@pytest.mark.parametrize(
    "last",
    [
        "losses.append(loss)",
        "print(loss)",
        "stats['n'] += 1",
        "self.n = 1",
        "note(loss)",
        "stats.update(n=1)",
        "logging.warning(loss)",
        "h = history[0]; h.append(loss)",
    ],
)
def test_a_step_with_a_side_effect_is_never_tried(last):
    assert stepping(before="def note(x): global n; n = x", last=last).edits("tf-function")[0].obstacle


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"loss": "epoch * model(x)"}, "epoch"),
        ({"loss": "cfg['w'] * model(x)", "between": "cfg['w'] = epoch"}, "cfg"),
        ({"loss": "cfg.w * model(x)", "between": "cfg.w = epoch"}, "w"),
        ({"loss": "mask(model(x))", "between": "mask.widen()"}, "mask"),
        ({"loss": "model(x + np.random.rand())"}, "random"),
        ({"loss": "weigh(model(x))", "before": "def weigh(y): return y * epoch"}, "epoch"),
    ],
)
def test_a_step_that_reads_what_changes_needs_a_whole_run(parts, cause):
    assert f" {cause}" in stepping(**parts).edits("tf-function")[0].doubt


def test_a_step_in_a_loop_becomes_a_function():
    program = Program("""
        from tensorflow import GradientTape
        def train(model):
            total = 0
            for epoch in range(9):
                # Each batch.
                for x, y in data:
                    with GradientTape() as tape:
                        error = model(x) - y  # Signed.

                        loss = error**2
                    total += loss
                    optimizer.apply(tape.gradient(loss, model.weights), model.weights)
                    print(loss)
    """).ran("gradient", "tape.gradient")
    assert program.after("tf-function") == text("""
        from tensorflow import GradientTape
        import tensorflow as tf
        def train(model):
            total = 0
            @tf.function
            def train_step(x, y, total):
                with GradientTape() as tape:
                    error = model(x) - y  # Signed.

                    loss = error**2
                total += loss
                optimizer.apply(tape.gradient(loss, model.weights), model.weights)
                return loss, total

            for epoch in range(9):
                # Each batch.
                for x, y in data:
                    loss, total = train_step(x, y, total)
                    print(loss)
    """)


def test_a_models_call_is_compiled_alone_where_the_loop_needs_values():
    program = Program("import tensorflow as t\nwhile go:\n    env.step(policy(s).numpy())").ran("model", "policy(")
    program.notes[0]["site"][2] = (3, 22)
    assert program.after("tf-function") == text("""
        import tensorflow as t
        compiled_policy = t.function(policy, reduce_retracing=True)
        while go:
            env.step(compiled_policy(s).numpy())""")


@pytest.mark.parametrize(("use", "edits"), [("env.step(action)", 2), ("loss = action**2", 0)])
def test_so_it_is_under_a_tape(use, edits):
    program = Program(f"while go:\n  with tape:\n    action = policy(s)\n    {use}").ran("taped model", "policy(")
    assert len(program.edits("tf-function")) == edits


FUNCTION = "import tensorflow as tf\n@tf.function\ndef f(x, n): return x\nf(x, n=i + 1)"


def test_a_whole_number_is_tried_as_each_type():
    program = Program(FUNCTION).traced("f(x, n=", "@", n={"number": "int", "varies": True})
    assert [program.after("tensor-argument", which).splitlines()[-1] for which in (0, 1)] == [
        "f(x, n=tf.constant(i + 1))",
        "f(x, n=tf.constant(i + 1, tf.float32))",
    ]


@pytest.mark.parametrize(
    ("second", "option"),
    [
        (
            {"shape": [], "dtype": "int32"},
            "input_signature=[tf.TensorSpec([None, None, 3], tf.float32), tf.TensorSpec([], tf.int32)]",
        ),
        ({"is_other": True}, "reduce_retracing=True"),
    ],
)
def test_input_signature(second, option):
    first = {"shape": [8, None, 3], "dtype": "float32", "varies": True}
    program = Program(FUNCTION).traced("f(x, n=", "@", _0=first, _1=second)
    assert program.after("input-signature") == FUNCTION.replace("@tf.function", f"@tf.function({option})")


@pytest.mark.parametrize(("heavy_share", "uses_gpu", "edits"), [(0.1, False, 1), (0.9, False, 0), (0.9, True, 1)])
def test_xla_is_not_tried_on_a_cpus_convolutions(heavy_share, uses_gpu, edits):
    program = Program("m.compile()\nm.fit(x)").fitted()
    program.survey = {"heavy_share": heavy_share, "uses_gpu": uses_gpu}
    assert len(program.edits("jit-compile")) == edits


def test_jit_compile():
    made = Program("def f(): pass\ng = tf.function(f)\ng()").traced("g()", "def")
    assert made.after("jit-compile") == made.text.replace("function(f", "function(f, jit_compile=True")
    assert (
        Program("m.compile()\nm.fit(x)").fitted(uses_xla=True).after("jit-compile")
        == "m.compile(jit_compile=False)\nm.fit(x)"
    )
    assert Program("@tf.function\ndef f(): tf.summary.scalar()\nf()").traced("\nf()", "@").edits("jit-compile") == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "d = D.from_tensor_slices(x).shuffle(9).map(f).batch(2)",
            "d = D.from_tensor_slices(x).map(f).cache().shuffle(9).batch(2)",
        ),
        (
            "d = (\n  D.from_tensor_slices(x)\n  .shuffle(9)  # Anew.\n  .map(f)  # Slow.\n  .batch(2)\n)",
            "d = (\n  D.from_tensor_slices(x)\n  .map(f)  # Slow.\n  .cache()\n  .shuffle(9)  # Anew.\n  .batch(2)\n)",
        ),
        (
            "d = D.from_tensor_slices(x)\nd = d.shuffle(9)  # Anew.\nd = d.map(f)\nd = d.batch(2)",
            "d = D.from_tensor_slices(x)\n# Anew.\nd = d.map(f).cache().shuffle(9)\nd = d.batch(2)",
        ),
        (
            "a = D.from_tensor_slices(x).shuffle(9)\nself.d = a.map(f)\nself.d = self.d.batch(2)",
            "a = D.from_tensor_slices(x)\nself.d = a.map(f).cache().shuffle(9)\nself.d = self.d.batch(2)",
        ),
        (
            "d = D.from_tensor_slices(x) \\\n  .shuffle(9) \\\n  .map(f) \\\n  .batch(2)",
            "d = D.from_tensor_slices(x) \\\n  .map(f).cache().shuffle(9) \\\n  .batch(2)",
        ),
    ],
)
def test_the_cache_goes_before_the_shuffle(before, after):
    assert Program(before).piped("from_tensor_slices", "shuffle", "map", "batch").after("cache") == after


@pytest.mark.parametrize(
    ("source", "methods", "varies"),
    [
        ("d = D.from_tensor_slices(x).map(f)", ("from_tensor_slices", "map"), "random"),
        ("d = d.shuffle(9).batch(2).map(f)", ("shuffle", "batch", "map"), "no"),
        ("s = d.shuffle(9)\nother = s\nd = s.map(f)", ("shuffle", "map"), "no"),
        ("d = d.map(f).cache()", ("map", "cache"), "no"),
        ("d = d.shuffle(9)\nd = d.map(f) if augments else d", ("shuffle", "map"), "no"),
        ("def g(d):\n  d = d.shuffle(9)\n  if t: return d.map(f)", ("shuffle", "map"), "no"),
        ("def g(d):\n  d = d.shuffle(9)\n  return d.map(f), d", ("shuffle", "map"), "no"),
        ("s = d.shuffle(9)\nt = s.map(f)\nplot(s)", ("shuffle", "map"), "no"),
    ],
)
def test_no_cache_where_it_would_freeze_or_repeat_something(source, methods, varies):
    assert Program(source).piped(*methods, varies=varies).edits("cache") == []


def test_a_cache_must_fit_and_python_in_it_must_be_pure():
    def edit(body, **facts):
        program = Program(f"def f(x): return {body}\nd = d.map(f)\nfor epoch in range(9): pass")
        return program.piped("map", varies="unknown", **facts).edits("cache")[0]

    assert "600 MB do not fit" in edit("x", all_bytes=6e8).obstacle
    assert (edit("x").obstacle, edit("x").doubt) == (None, None)
    assert all(edit(body).doubt for body in ("x * epoch", "x + rng.normal()", "random.random()"))


@pytest.mark.parametrize(
    ("name", "methods", "after"),
    [
        ("parallel-map", ("map", "batch"), "d.map(f, num_parallel_calls=tf.data.AUTOTUNE).batch(2)"),
        ("prefetch", ("map", "batch"), "d.map(f).batch(2).prefetch(tf.data.AUTOTUNE)"),
        ("batch-first", ("map", "shuffle", "batch"), "d.shuffle(2).batch(2).map(f)"),
        ("pick-first", ("map", "skip", "take", "batch"), "d.skip(2).take(2).map(f).batch(2)"),
    ],
)
def test_pipelines(name, methods, after):
    chain = "".join(f".{method}({'f' if method == 'map' else 2})" for method in methods)
    assert (
        Program(f"import tensorflow as tf\nd{chain}").piped(*methods).after(name) == f"import tensorflow as tf\n{after}"
    )


def test_the_last_link_of_a_chain_in_parentheses():
    program = Program("import tensorflow as tf\nd = (\n  d\n  .map(f)\n  .batch(2)\n)").piped("map", "batch")
    assert program.after("prefetch").endswith("  .batch(2)\n  .prefetch(tf.data.AUTOTUNE)\n)")
    assert program.after("batch-first").endswith("(\n  d\n  .batch(2)\n  .map(f)\n)")


@pytest.mark.parametrize(("body", "is_tried"), [("seen.append(x)", False), ("time.sleep(x)", True)])
def test_a_map_that_counts_is_not_run_in_parallel(body, is_tried):
    program = Program(f"import time\ndef f(x): {body}\nd.map(f)").piped("map", varies="unknown")
    assert (not program.edits("parallel-map")[0].obstacle) == is_tried


def test_the_last_link_of_a_chain_with_backslashes():
    program = Program("d = d \\\n  .map(f) \\\n  .batch(2)\ngo()").piped("map", "batch")
    assert program.after("batch-first") == "d = d.batch(2) \\\n  .map(f)\ngo()"


@pytest.mark.parametrize(
    ("head", "added", "name"),
    [
        ("import tensorflow.compat.v1 as tf\n", "", "tf"),
        ("try:\n    import tensorflow as tf\nfinally:\n    pass\n", "", "tf"),
        ("from terms import tf\n", "import tensorflow as tf_2\n", "tf_2"),
    ],
)
def test_no_import_rebinds_a_name(head, added, name):
    after = Program(f"{head}d.batch(2)").piped("batch").after("prefetch")
    assert after == f"{head}{added}d.batch(2).prefetch({name}.data.AUTOTUNE)"


@pytest.mark.parametrize(("value", "is_tried"), [("True", True), ("DEBUG", True), ("args.debug", False)])
def test_a_flag_of_the_users_is_not_cut_off(value, is_tried):
    program = Program(f"DEBUG = True\nm.compile(run_eagerly={value})\nm.fit()").fitted(is_eager=True)
    assert (not program.edits("eager-off")[0].obstacle) == is_tried


def test_a_load_stays_behind_its_guard():
    program = Program("for x in xs:\n    if not exists(p): continue\n    m = load_model(p)")
    assert program.ran("load", "load_model", varies=False).after("load-once").endswith("continue\n    m = load_once(p)")


def test_nothing_is_added_to_a_dataset_with_attributes_of_its_own():
    assert Program("d = d.batch(2)").piped("batch", has_extras=True).edits("prefetch") == []


def test_no_autotune():
    assert Program("import tensorflow as tf\nd = d.batch(2)").piped("batch").after("no-autotune") == text("""
        import tensorflow as tf
        no_autotune = tf.data.Options()
        no_autotune.autotune.enabled = False
        d = d.batch(2).with_options(no_autotune)""")


def test_stack_first():
    program = Program('"""Doc."""\nimport os\n\nx = tf.constant(rows)').ran("conversion", "constant")
    assert (
        program.after("stack-first") == '"""Doc."""\nimport os\nimport numpy as np\n\nx = tf.constant(np.stack(rows))'
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("for x in xs:\n    m = load_model(p)\n    m(x)\n", "m = load_model(p)\nfor x in xs:\n    m(x)\n"),
        (
            "import k\ndef f(x):\n    return k.load_model(p)(x)",
            "import k\nimport functools\nload_once = functools.lru_cache(maxsize=1)(k.load_model)\n\n\n"
            "def f(x):\n    return load_once(p)(x)",
        ),
    ],
)
def test_load_once(before, after):
    assert Program(before).ran("load", "load_model", varies=False).after("load-once") == after
    assert Program(before).ran("load", "load_model", varies=True).edits("load-once") == []


def test_clear_session():
    program = Program("from tensorflow import keras\ndef build(): m.compile()\nfor n in ns:\n    m = build()")
    program.ran("compile", "compile", models=20, callers=[program.site("compile"), program.site("m = build")])
    assert program.after("clear-session") == program.text.replace(
        "    m =", "    keras.backend.clear_session()\n    m ="
    )


def test_thread_settings():
    program = Program("os.environ['OMP_NUM_THREADS'] = '1'\nif a:\n    set_intra_op_parallelism_threads(1)\ngo()")
    program.survey["set_in_code"] = [{"file": str(FILE), "line": line} for line in (1, 3)]
    assert program.after("thread-settings") == "if a:\n    set_intra_op_parallelism_threads(0)\ngo()"
    program.survey["set_in_code"].pop()
    assert "threads(1)" in program.after("thread-settings")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("bfloat16", "import keras\n", 'import keras\nkeras.mixed_precision.set_global_policy("mixed_bfloat16")\n'),
        ("float32", "float64", "float32"),
        ("training-batch", "0.1)", "0.1, batch_size=128)"),
        ("less-often", "0.1)", "0.1, validation_freq=5)"),
        ("cudnn", ", recurrent_dropout=0.2", ""),
    ],
)
def test_edits_that_change_the_training(name, old, new):
    program = Program(
        "import keras\nLSTM(8, recurrent_dropout=0.2, dtype='float64')\nm.compile()\nm.fit(x, validation_split=0.1)"
    )
    program.findings.append(SimpleNamespace(evidence={"edits": "cudnn"}, location=Location(str(FILE), 2)))
    assert program.fitted().ran("compile", "compile").after(name) == program.text.replace(old, new)
    assert all(edit.changes_training for edit in program.edits(name))


def test_a_librarys_file_is_never_edited(tmp_path):
    names = ("project/train.py", "project/.venv/site-packages/lib.py", "elsewhere/lib.py")
    for path in (paths := [tmp_path / name for name in names]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert users_own(set(paths), [tmp_path / "project"]) == paths[:1]


def blaming(program, edit, words):
    place = Location(*program.site(words)[:2])
    program.findings.append(SimpleNamespace(evidence={"edits": edit}, location=place, cost_seconds=3))
    return program


@pytest.mark.parametrize(
    ("join", "first", "part", "once"),
    [
        ("np.append(x, f(b), axis=0)", "x", "np.array(f(b))", "np.concatenate(x_parts, axis=0)"),
        ("np.append(x, b)", "np.ravel(x)", "np.array(b).ravel()", "np.concatenate(x_parts)"),
        ("np.vstack((x, b))", "x", "np.array(b)", "np.vstack(x_parts)"),
        ("tf.concat([x, b], 1)", "x", "b", "tf.concat(x_parts, 1)"),
    ],
)
def test_collect_first(join, first, part, once):
    program = blaming(Program(f"for a in c:\n    for b in a:\n        x = {join}  # more"), "collect-first", "x =")
    assert program.after("collect-first") == (
        f"x_parts = [{first}]\nfor a in c:\n    for b in a:\n        x_parts.append({part})  # more\nx = {once}\n"
    )


@pytest.mark.parametrize(
    "before",
    [
        "for b in a:\n    x = np.vstack([x, b])\n    show(x)",
        "def show(): print(x)\nfor b in a:\n    x = np.vstack([x, b])\n    show()",
        "try:\n    for b in a:\n        x = np.vstack([x, b])\nexcept E:\n    pass",
        "for b in a:\n    x = np.vstack([b, x])",
    ],
)
def test_an_array_that_can_be_seen_meanwhile_still_grows(before):
    assert blaming(Program(before), "collect-first", "x =").edits("collect-first") == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = tf.one_hot(ids, n) @ table + b", "y = tf.gather(table, ids) + b"),
        ("rows = tf.one_hot(ids, depth=n)\ny = tf.matmul(rows, table)", "y = tf.gather(table, ids)"),
        ("rows = tf.one_hot(ids, n)\ny = tf.matmul(rows, table) + rows", None),
        ("y = tf.matmul(tf.one_hot(ids, n), table, transpose_b=True)", None),
        ("y = tf.one_hot(ids, n, 0.9, 0.1) @ table", None),
    ],
)
def test_gather(before, after):
    head = "import tensorflow as tf\n"
    program = blaming(Program(head + before), "gather", "one_hot")
    assert (program.after("gather") if program.edits("gather") else None) == (after and head + after)


def test_gather_also_offers_a_dense_gradient():
    program = blaming(Program("import tensorflow as tf\ny = tf.one_hot(ids, n) @ table"), "gather", "one_hot")
    assert "tf.gather(tf.reshape(table, tf.shape(table)), ids)" in program.edits("gather")[1].splices[-1].text


def test_no_wrapper():
    named = Program("TimeDistributed(Dense(4, name='own', use_bias=False), name='tags')")
    assert named.after("no-wrapper") == "Dense(4, use_bias=False, name='tags')"
    program = Program("a = L.TimeDistributed(L.Dense(4))(x)\nb = TimeDistributed(Conv2D(4, 3))(x)")
    assert program.after("no-wrapper") == "a = L.Dense(4)(x)\nb = TimeDistributed(Conv2D(4, 3))(x)"
    assert Program(program.text + "\nm.load_weights(p)").edits("no-wrapper")[0].obstacle


@pytest.mark.parametrize("between", ["", "files = other\n", "def load(x): pass\n"])
def test_pick_branch(between):
    before = (
        f"files = D.from_tensor_slices(p)\nall = files.map(load, 2)\na = all.take(9)\n{between}b = all.skip(9).batch(4)"
    )
    program = Program(before).piped("from_tensor_slices", "map", "skip", "batch")
    after = before.replace("all.skip(9)", "files.skip(9).map(load, 2)")
    assert (program.after("pick-branch") if program.edits("pick-branch") else None) == (None if between else after)
