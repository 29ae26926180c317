"""Follows the rules' advice as it is worded, and checks what it promises.

Arguments: the module to take Keras from, and a folder. Writes each case's traceback, or null, to outcomes.json there.
"""
# It also runs on Python 3.9, whose zip() has no strict.
# ruff: noqa: B905

import collections
import functools
import gc
import importlib
import json
import multiprocessing
import os
import sys
import traceback
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)
keras = tf.keras if sys.argv[1] == "tf.keras" else importlib.import_module(sys.argv[1])
IS_KERAS_3 = hasattr(keras, "ops")
FOLDER = Path(sys.argv[2])
layers, callbacks, Dataset = keras.layers, keras.callbacks, tf.data.Dataset
X = np.random.default_rng(0).normal(size=(16, 4)).astype("float32")
Y = X.sum(axis=1, keepdims=True)
PAIRS = Dataset.from_tensor_slices((X, Y))


def linear(optimizer="sgd", **options):
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1, kernel_initializer="zeros")])
    model.compile(optimizer, "mse", **options)
    return model


# For the cases that need no model of their own, since each costs its tracing.
shared = functools.cache(linear)


def raises(action):
    try:
        action()
    except Exception:
        return True
    return False


def epochs_of(dataset):
    return [[one.tolist() for one in dataset.as_numpy_iterator()] for _ in range(2)]


def scaled_gradients(optimizer, model, x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(x) - y) ** 2)
        scaled = optimizer.scale_loss(loss) if IS_KERAS_3 else optimizer.get_scaled_loss(loss)
    gradients = tape.gradient(scaled, model.trainable_variables)
    return loss, gradients if IS_KERAS_3 else optimizer.get_unscaled_gradients(gradients)


def case_a_train_step_that_scales_its_loss_learns_in_mixed_precision():
    class Own(keras.Sequential):
        def train_step(self, data):
            loss, gradients = scaled_gradients(self.optimizer, self, *data)
            self.optimizer.apply_gradients(zip(gradients, self.trainable_variables))
            return {"error": loss}

    keras.mixed_precision.set_global_policy("mixed_float16")
    try:
        model = Own([keras.Input((4,)), layers.Dense(4), layers.Dense(1, dtype="float32")])
        model.compile(keras.mixed_precision.LossScaleOptimizer(keras.optimizers.SGD(0.05)))
        errors = model.fit(PAIRS.batch(16).repeat(), steps_per_epoch=40, epochs=2, verbose=0).history["error"]
        assert model.layers[0].compute_dtype == "float16"
        assert max(errors[-1], np.mean((model(X) - Y) ** 2)) < 0.01 * Y.var()

        keras.backend.clear_session()
        assert (keras.mixed_precision.global_policy().name == "float32") == IS_KERAS_3
        has_gpu = tf.config.list_physical_devices("GPU")
        keras.mixed_precision.set_global_policy("mixed_float16" if has_gpu else "float32")
        assert has_gpu or layers.Dense(1).compute_dtype == "float32"
    finally:
        keras.mixed_precision.set_global_policy("float32")


class Noise(keras.utils.PyDataset if IS_KERAS_3 else keras.utils.Sequence):
    def __init__(self, **options):
        super().__init__(**options)

    def __len__(self):
        return 8

    def __getitem__(self, index):
        draw = np.random.default_rng().random()
        with (FOLDER / "draws").open("a") as draws:
            print(os.getpid(), draw, file=draws)
        return X * draw, Y


def case_workers_that_make_their_generator_for_each_batch_draw_distinct_numbers():
    options = {"workers": 2, "use_multiprocessing": True}
    if IS_KERAS_3:
        assert raises(lambda: shared().fit(X, Y, workers=2))
        shared().fit(Noise(**options), epochs=2, verbose=0)
    else:
        shared().fit(Noise(), epochs=2, verbose=0, workers=2, use_multiprocessing=True)
    pids, draws = zip(*map(str.split, (FOLDER / "draws").read_text().splitlines()))
    assert len(set(pids)) > 2
    assert len(set(draws)) == len(draws) >= 16


def saves(name, *, validation_freq=1, **options):
    """The epochs of which a checkpoint is written."""
    saver = callbacks.ModelCheckpoint(str(FOLDER / name / "{epoch}.h5"), **options)
    (FOLDER / name).mkdir()
    # Its labels are turned round, so the first epoch is the best.
    validation = {"validation_data": (X, -Y), "validation_freq": validation_freq, "validation_batch_size": 1024}
    model = shared()
    model.set_weights([np.zeros_like(weight) for weight in model.get_weights()])
    model.fit(X, Y, batch_size=8, epochs=4, callbacks=[saver], verbose=0, **validation)
    return sorted(int(file.stem) for file in (FOLDER / name).iterdir())


def case_checkpoints_are_still_written():
    assert saves("batches", save_freq=4) == [2, 4]
    assert saves("best", save_best_only=True, monitor="val_loss") == [1]


def case_a_callback_that_reads_validation_needs_it_in_every_epoch():
    assert saves("seldom", save_best_only=True, validation_freq=2) == ([1, 2, 3] if IS_KERAS_3 else [2])


def case_other_callbacks_take_their_arguments():
    seen = []

    class Report(callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            seen.append(("val_loss" in logs, any((FOLDER / "backup").iterdir())))

        def on_train_end(self, logs=None):
            seen.append("end")

    (FOLDER / "backup").mkdir()
    board = callbacks.TensorBoard(str(FOLDER / "logs"), histogram_freq=0, update_freq="epoch", write_images=False)
    given = [callbacks.BackupAndRestore(str(FOLDER / "backup"), save_freq=2), board, Report()]
    # Keras 2 cannot fit a model again after a backup.
    linear().fit(X, Y, 8, 2, verbose=2, callbacks=given, validation_data=PAIRS.batch(4), validation_steps=2)
    assert seen == [(True, True), (True, True), "end"]
    assert list((FOLDER / "logs").rglob("events*"))


def case_steps_per_execution_keeps_the_updates_where_it_divides_the_steps():
    calls, data = [], PAIRS.batch(4).repeat()
    counter = callbacks.LambdaCallback(on_batch_end=lambda batch, logs: calls.append(batch))
    plain, grouped = shared(), linear(steps_per_execution=4)
    plain.set_weights(grouped.get_weights())
    plain.fit(data, steps_per_epoch=8, verbose=0)
    grouped.fit(data, steps_per_epoch=8, verbose=0, callbacks=[counter])
    assert_allclose(grouped.get_weights()[0], plain.get_weights()[0], rtol=1e-5)
    assert len(calls) == 2
    grouped.fit(data, steps_per_epoch=5, verbose=0)
    assert grouped.optimizer.iterations.numpy() == 8 + (8 if IS_KERAS_3 else 5)
    assert raises(lambda: grouped.fit(PAIRS.batch(4).filter(lambda *_: True), verbose=0)) != IS_KERAS_3


def case_verbose_2_saves_reads_of_the_logs_only_in_keras_2():
    class Result:
        reads = 0

        def __float__(self):
            Result.reads += 1
            return 0.0

    def reads(verbose):
        listed = callbacks.CallbackList(add_progbar=True, model=shared(), verbose=verbose, epochs=1, steps=2)
        listed.on_train_begin()
        listed.on_epoch_begin(0)
        if IS_KERAS_3:
            Result.reads = 0
            listed.on_train_batch_end(0, {"loss": Result()})
            listed.on_train_end()
            return Result.reads > 0
        loss = tf.constant(1.0)
        loss.numpy = Result().__float__
        Result.reads = 0
        listed.on_train_batch_end(0, {"loss": loss})
        return Result.reads > 0

    assert (reads(verbose=1), reads(verbose=2)) == (True, IS_KERAS_3)


def case_a_larger_batch_changes_only_what_mixes_rows():
    assert_allclose(shared().predict(X, batch_size=1024, verbose=0), shared().predict(X, 4, verbose=0), atol=1e-5)
    centred = keras.Sequential([layers.Lambda(lambda rows: rows - tf.reduce_mean(rows, axis=0))])
    assert not np.allclose(centred(X)[:4], centred(X[:4]))


def case_one_batch_at_a_time_needs_no_fit():
    model = shared()
    assert_allclose(model.predict_on_batch(X), model(X), atol=1e-5)
    error = np.mean((model(X) - Y) ** 2)
    for call in (model.test_on_batch, model.train_on_batch):
        model.reset_metrics()
        assert_allclose(call(X, Y), error, rtol=1e-4)


def case_averaged_gradients_equal_a_larger_batchs():
    if not IS_KERAS_3:
        assert raises(lambda: keras.optimizers.SGD(gradient_accumulation_steps=2))
        return
    weight, optimizer = keras.Variable(0.0), keras.optimizers.SGD(1.0, gradient_accumulation_steps=2)
    for gradient in (1.0, 3.0):
        optimizer.apply_gradients([(tf.constant(gradient), weight)])
    assert weight.numpy() == -2


def case_one_model_starts_afresh_with_its_weights_and_moments_put_back():
    model = linear(keras.optimizers.Adam(0.1))
    optimizer = model.optimizer
    optimizer.build(model.trainable_variables)
    weights, state = model.get_weights(), [np.array(one.numpy()) for one in optimizer.variables]

    def trained(scale):
        model.set_weights(weights)
        for variable, value in zip(optimizer.variables, state):
            variable.assign(value)
        model.train_on_batch(X, scale * Y)
        return model.get_weights()[0]

    first, _, again = trained(1), trained(-9), trained(1)
    assert_array_equal(first, again)
    model.optimizer.learning_rate = 0.0
    model.train_on_batch(X, Y)
    assert_array_equal(model.get_weights()[0], again)
    lines = []
    model.summary(print_fn=lambda line, **_: lines.append(line))
    assert "Dense" in "".join(lines)


def case_adafactor_keeps_less_than_adam():
    def kept(optimizer):
        optimizer.build([(keras.Variable if IS_KERAS_3 else tf.Variable)(np.ones((64, 64), "float32"))])
        return sum(np.prod(one.shape) for one in optimizer.variables)

    assert kept(keras.optimizers.Adafactor()) < 0.6 * kept(keras.optimizers.Adam())


def case_a_sparse_update_has_no_op_on_the_whole_table():
    class Rows(layers.Embedding):
        def call(self, ids):
            return tf.nn.embedding_lookup(self.embeddings.value, ids)

    table = (Rows if IS_KERAS_3 else layers.Embedding)(1000, 2, activity_regularizer="l2")
    table(tf.constant([[0]]))
    legacy = None if IS_KERAS_3 else keras.optimizers.legacy
    for optimizer in [keras.optimizers.SGD()] if IS_KERAS_3 else [legacy.SGD(momentum=0.9), legacy.Adagrad()]:

        @tf.function
        def step(optimizer=optimizer):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(table(tf.constant([[3]]))) + sum(table.losses)
            optimizer.apply_gradients(zip(tape.gradient(loss, table.weights), table.weights))

        before = table.get_weights()[0]
        step()
        assert np.flatnonzero((table.get_weights()[0] != before).any(axis=1)).tolist() == [3]
        ops = step.get_concrete_function().graph.get_operations()
        assert [op.type for op in ops if any(1000 in (one.shape or ()) for one in op.outputs)] == []


def case_a_cache_repeats_all_that_comes_before_it():
    numbers = Dataset.range(16)

    def noisy(number):
        return tf.cast(number, tf.float32) + tf.random.uniform(())

    for frozen, fresh in (
        (numbers.shuffle(16).cache(), numbers.cache().shuffle(16)),
        (numbers.map(noisy).cache(), numbers.cache().map(noisy)),
    ):
        (first, second), (third, fourth) = epochs_of(frozen), epochs_of(fresh)
        assert (first == second, third == fourth) == (True, False)
    file = str(FOLDER / "cache")
    assert epochs_of(numbers.cache(file))[1] == list(range(16))
    # Which is why each dataset needs a file of its own.
    assert epochs_of(Dataset.range(3).cache(file))[0] == list(range(16))


def case_parallel_input_gives_the_same_elements():
    def part(first):
        yield from range(first, 8, 2)

    def parts(first):
        return Dataset.from_generator(part, args=[first], output_signature=tf.TensorSpec((), tf.int64))

    options = tf.data.Options()
    options.autotune.enabled = False
    numbers = Dataset.range(2).interleave(parts, cycle_length=2, num_parallel_calls=2).batch(4)
    numbers = numbers.map(lambda batch: 2 * batch, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
    numbers = numbers.with_options(options)
    assert numbers.options().autotune.enabled is False
    assert epochs_of(numbers)[0] == [[0, 2, 4, 6], [8, 10, 12, 14]]
    assert (numbers.cardinality() < 0, PAIRS.cardinality() == 16) == (True, True)
    batches = iter(Dataset.range(2).repeat())
    assert [int(next(batches)) for _ in range(3)] == [0, 1, 0]


def case_small_inputs_are_cast_in_the_model_and_prefetched_to_the_device():
    pixels = keras.Input((4,), dtype="uint8")
    model = keras.Model(pixels, layers.Rescaling(0.5)(pixels))
    device = "/GPU:0" if tf.config.list_physical_devices("GPU") else "/CPU:0"
    data = Dataset.from_tensors(np.full((2, 4), 255, "uint8")).apply(tf.data.experimental.prefetch_to_device(device))
    assert_array_equal(model.predict(data, verbose=0), np.full((2, 4), 127.5))


def case_buckets_and_padding_limit_the_shapes():
    sequences = Dataset.range(1, 8).map(lambda length: tf.ones([length]))

    def widths(boundaries):
        sizes = [2] * (len(boundaries) + 1)
        batches = sequences.bucket_by_sequence_length(tf.size, boundaries, sizes, pad_to_bucket_boundary=True)
        return {batch.shape[1] for batch in batches}

    assert (widths([4, 8]), raises(lambda: widths([4, 7]))) == ({3, 7}, True)
    assert {batch.shape[1] for batch in sequences.padded_batch(2, padded_shapes=[8])} == {8}


def case_adapt_learns_the_same_from_larger_batches():
    layer = layers.Normalization()
    layer.adapt(Dataset.from_tensor_slices(X).batch(1024))
    assert_allclose(layer(X), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-4)
    bins = layers.Discretization(num_bins=2)
    bins.adapt(Dataset.from_tensor_slices(X).batch(1024))
    assert abs(np.mean(bins(X)) - 0.5) < 0.05


def case_a_layer_can_refuse_xla():
    class Refusing(layers.Layer):
        def __init__(self):
            super().__init__()
            self.supports_jit = False

        def call(self, x):
            return tf.ensure_shape(tf.numpy_function(np.negative, [x], tf.float32), x.shape)

    model = keras.Sequential([keras.Input((4,)), Refusing()])
    # Keras 3 turns it off again for such a layer.
    model.compile(jit_compile=IS_KERAS_3)
    assert not model.jit_compile
    assert_array_equal(model.predict_on_batch(X), -X)


def case_rnns_take_the_arguments_that_cudnn_needs():
    eligible = {"activation": "tanh", "recurrent_activation": "sigmoid", "recurrent_dropout": 0, "unroll": False}
    embed = layers.Embedding(3, 2, mask_zero=True)
    lstm = layers.LSTM(2, use_bias=True, dropout=0.2, **eligible)
    gru = layers.GRU(2, reset_after=True, **eligible)
    for layer in (lstm, gru):
        assert layer.use_cudnn == "auto" if IS_KERAS_3 else layer._could_use_gpu_kernel
    left, right = (embed(keras.utils.pad_sequences([[1, 2]], 3, padding=side)) for side in ("pre", "post"))
    assert_allclose(lstm(left), lstm(right), atol=1e-6)
    assert not np.allclose(layers.Flatten()(left), layers.Flatten()(right))
    loop = layers.RNN(layers.LSTMCell(2))
    loop(right)
    lstm.set_weights(loop.get_weights())
    assert_allclose(lstm(layers.Dropout(0.2)(right)), loop(right), atol=1e-6)
    if IS_KERAS_3 and not tf.config.list_physical_devices("GPU"):
        assert layers.LSTM(2, use_cudnn=False)(right).shape == (1, 2)
        assert raises(lambda: layers.LSTM(2, use_cudnn=True)(right))


def case_pooling_leaves_fewer_values():
    for axes, pooling in enumerate(
        (layers.GlobalAveragePooling1D, layers.GlobalAveragePooling2D, layers.GlobalAveragePooling3D), 1
    ):
        assert pooling()(tf.ones((1, *[4] * axes, 3))).shape == (1, 3)


def case_a_policy_learns_with_numpy_and_its_environment_kept_outside():
    policy = keras.Sequential([keras.Input((1,)), layers.Dense(1, kernel_initializer="zeros")])
    optimizer, rng, states = keras.optimizers.SGD(4.0), np.random.default_rng(0), tf.ones((16, 1))
    chance_of = tf.function(lambda state: tf.sigmoid(policy(state)))

    @tf.function
    def learn(moves, rewards):
        with tf.GradientTape() as tape:
            chances = chance_of(states)
            loss = -tf.reduce_mean(rewards * tf.math.log(tf.where(moves, chances, 1 - chances)))
        optimizer.apply_gradients(zip(tape.gradient(loss, policy.weights), policy.weights))

    for _ in range(4):
        moves = np.stack([rng.random(1) < chance_of(states[:1]).numpy()[0] for _ in range(16)])
        learn(moves, np.where(moves, 1, -1).astype("float32"))
    assert float(chance_of(states[:1])[0, 0]) > 0.9

    frozen = tf.function(lambda: tf.constant(rng.random()))
    assert frozen() == frozen()
    assert raises(tf.function(lambda: chance_of(states).numpy()))


def case_tensors_and_signatures_are_traced_once():
    def summed(rows, rate):
        collected = tf.TensorArray(tf.float32, tf.shape(rows)[0])
        for index in tf.range(tf.shape(rows)[0]):
            collected = collected.write(index, rate * rows[index])
        return tf.reduce_sum(collected.stack())

    step = tf.function(summed, input_signature=[tf.TensorSpec((None, 4)), tf.TensorSpec(())])
    for rate in (2, 3):
        assert_allclose(step(X[:rate], tf.constant(rate, tf.float32)), rate * X[:rate].sum(), rtol=1e-4)
    assert step.experimental_get_tracing_count() == 1
    doubled = tf.function(lambda: tf.while_loop(lambda n: n < 8, lambda n: [2 * n], [1])[0], jit_compile=True)
    assert doubled() == 8


def case_a_variable_changes_in_part_and_passes_no_gradient():
    history, row = tf.Variable(tf.zeros((3, 2)), trainable=False), tf.ones((1, 2))
    with tf.GradientTape() as tape:
        tape.watch(row)
        history.scatter_nd_update([[1]], row)
        total = tf.reduce_sum(history)
    assert (total.numpy(), tape.gradient(total, row)) == (2, None)


def case_a_summary_is_written_only_when_asked():
    step, writer = tf.Variable(0, dtype=tf.int64), tf.summary.create_file_writer(str(FOLDER / "summaries"))

    @tf.function
    def write():
        step.assign_add(50)
        with writer.as_default(), tf.summary.record_if(step % 100 == 0):
            return tf.summary.write("loss", 1.0, step)

    assert [bool(write()) for _ in range(4)] == [False, True, False, True]


def case_whole_batches_give_what_a_loop_gives():
    rows, picks = tf.constant(X[:3]), tf.constant([0, 2, 3])
    picked = tf.map_fn(lambda pair: pair[0][pair[1]], (rows, picks), fn_output_signature=tf.float32)
    assert_array_equal(tf.gather(rows, picks, batch_dims=1), picked)
    assert_array_equal(tf.reduce_sum(rows * tf.one_hot(picks, 4), axis=1), picked)
    assert_array_equal(tf.py_function(lambda one: one.numpy()[range(3), [0, 2, 3]], [rows], tf.float32), picked)
    assert_array_equal(tf.sequence_mask(picks, 4), [tf.range(4) < pick for pick in picks])
    assert_array_equal(tf.math.top_k(rows, 2).values, tf.sort(rows, direction="DESCENDING")[:, :2])
    assert_array_equal(rows - rows[:1], rows - tf.tile(rows[:1], (3, 1)))
    assert tf.cond(picks[1] > 0, lambda: 1, lambda: 2) == tf.where(picks[1] > 0, 1, 2)
    weight = tf.Variable(2.0)

    def gradient_of(row):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(weight * row)
        return tape.gradient(loss, weight)

    assert_allclose(tf.vectorized_map(gradient_of, rows), X[:3].sum(axis=1), rtol=1e-5)
    with tf.GradientTape() as tape:
        tape.watch(rows)
        squares = rows**2
    assert_allclose(tape.batch_jacobian(squares, rows), [np.diag(2 * row) for row in X[:3]], rtol=1e-5)


def case_a_finalized_graph_takes_values_and_no_more_ops():
    with tf.Graph().as_default() as graph, tf.device("/CPU:0"), tf.compat.v1.Session() as session:
        value = tf.compat.v1.placeholder(tf.float32)
        doubled = 2 * value
        graph.finalize()
        assert (session.run(doubled, {value: 2}), raises(lambda: value + 1)) == (4, True)


def case_pythons_own_remedies_bound_and_skip():
    assert list(collections.deque(range(5), maxlen=2)) == [3, 4]
    cached = functools.lru_cache(maxsize=2)(abs)
    assert (sum(map(cached, range(5))), cached.cache_info().currsize) == (10, 2)
    np.save(FOLDER / "made.npy", X)
    assert_array_equal(np.load(FOLDER / "made.npy"), X)
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        assert pool.apply(os.getpid) != pool.apply(os.getpid)
    tracked = len(gc.get_objects())
    gc.freeze()
    gc.collect()
    assert len(gc.get_objects()) < tracked / 100
    assert tf.config.threading.get_intra_op_parallelism_threads() == 1


def case_sparse_products_and_lookups_give_what_dense_ones_do():
    ids, table = np.array([2, 0, 15]), tf.constant(X)
    rows = tf.one_hot(ids, len(X))
    links = tf.sparse.from_dense(rows)
    assert isinstance(links, tf.SparseTensor)
    assert_allclose(tf.sparse.sparse_dense_matmul(links, table), rows @ table, rtol=1e-6)
    assert_array_equal(tf.gather(table, ids), rows @ table)


def case_a_lookups_gradient_can_be_made_dense_again():
    table, ids = tf.Variable(X), [1, 1, 3]
    with tf.GradientTape(persistent=True) as tape:
        product, lookup = tf.one_hot(ids, len(X)) @ table, tf.gather(table, ids)
    assert_array_equal(tf.convert_to_tensor(tape.gradient(lookup, table)), tape.gradient(product, table))


def case_a_large_filter_can_be_split_or_transformed():
    image, taps = X.reshape(1, 8, 8, 1), np.hanning(5).astype("float32")
    whole = tf.nn.conv2d(image, np.outer(taps, taps)[..., None, None], 1, "SAME")
    across = tf.nn.conv2d(image, taps.reshape(1, 5, 1, 1), 1, "SAME")
    assert_allclose(tf.nn.conv2d(across, taps.reshape(5, 1, 1, 1), 1, "SAME"), whole, atol=1e-5)
    product = tf.signal.rfft(X[:, 0], [20]) * tf.signal.rfft(taps, [20])
    assert_allclose(tf.signal.irfft(product), np.convolve(X[:, 0], taps), atol=1e-5)
    assert layers.Conv2D(1, 3, dilation_rate=2)(image).shape == (1, 4, 4, 1)


def case_a_matmul_gives_the_squared_distances():
    a, b = tf.constant(X), tf.constant(X[:5])
    own = tf.reduce_sum(a**2, 1, keepdims=True) + tf.reduce_sum(b**2, 1)
    distances = tf.maximum(own - 2 * tf.matmul(a, b, transpose_b=True), 0)
    assert_allclose(distances, tf.reduce_sum((a[:, None] - b) ** 2, 2), atol=1e-5)


def case_masked_positions_can_be_selected_before_the_last_layer():
    hidden, head, places = tf.reshape(X, (2, 8, 4)), layers.Dense(3), np.array([[1, 4], [0, 7]])
    mask = tf.reduce_sum(tf.one_hot(places, 8), 1)
    expected = tf.reduce_sum(tf.reduce_logsumexp(head(hidden), -1) * mask)
    for selected in (tf.boolean_mask(hidden, mask > 0), tf.gather(hidden, places, batch_dims=1)):
        assert_allclose(tf.reduce_sum(tf.reduce_logsumexp(head(selected), -1)), expected, rtol=1e-5)


def case_neighbouring_axes_can_be_merged_for_a_transpose():
    state = np.arange(1024).reshape([2] * 10)
    merged = tf.reshape(tf.transpose(tf.reshape(state, (8, 4, 32)), (1, 0, 2)), state.shape)
    assert_array_equal(merged, state.transpose(3, 4, 0, 1, 2, *range(5, 10)))


def case_float32_is_the_default_that_set_floatx_changes():
    keras.backend.set_floatx("float64")
    try:
        assert keras.backend.floatx() == "float64"
    finally:
        keras.backend.set_floatx("float32")
    assert tf.constant(np.ones(1).astype("float32")).dtype == tf.float32


def case_mixed_bfloat16_keeps_its_weights_in_float32():
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        dense = layers.Dense(1)
        assert (dense.compute_dtype, dense.variable_dtype) == ("bfloat16", "float32")
    finally:
        keras.mixed_precision.set_global_policy("float32")


def case_a_layer_needs_no_wrapper_to_work_on_each_time_step():
    dense, series = layers.Dense(3), X.reshape(2, 8, 4)
    wrapped = layers.TimeDistributed(dense)(series)
    assert_allclose(dense(series), wrapped, atol=1e-6)
    assert_allclose(tf.reshape(dense(X), (2, 8, 3)), wrapped, atol=1e-6)
    normalising = layers.BatchNormalization(momentum=0)
    layers.TimeDistributed(normalising)(series, training=True)
    assert np.allclose(normalising.moving_mean, X.mean(axis=0), atol=1e-5) != IS_KERAS_3
    assert layers.Dropout(0.5)(series).shape == series.shape


def case_elements_can_be_dropped_before_they_are_made():
    rows = Dataset.from_tensor_slices(X)
    for drop in (lambda one: one.skip(12), lambda one: one.shard(4, 1), lambda one: one.shuffle(16, seed=1).take(2)):
        assert epochs_of(drop(rows).map(tf.exp))[0] == epochs_of(drop(rows.map(tf.exp)))[0]
    assert epochs_of(rows.filter(lambda row: row[0] > 0).cache()) == [X[X[:, 0] > 0].tolist()] * 2


def case_windows_can_be_cut_a_batch_at_a_time():
    slow = Dataset.from_tensor_slices(X).window(3, 1, drop_remainder=True).flat_map(lambda rows: rows.batch(3))
    quick = Dataset.range(len(X) - 2).batch(4).map(lambda starts: tf.gather(X, starts[:, None] + np.arange(3)))
    assert epochs_of(quick.unbatch()) == epochs_of(slow) == [tf.signal.frame(X, 3, 1, axis=0).numpy().tolist()] * 2


def outcome(case):
    try:
        case()
    except Exception:
        return traceback.format_exc()
    return None


if __name__ == "__main__":
    outcomes = {name: outcome(case) for name, case in list(globals().items()) if name.startswith("case_")}
    (FOLDER / "outcomes.json").write_text(json.dumps(outcomes))
