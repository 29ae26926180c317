"""Jobs made from tables and generated traces."""

from support.scenes import SCRIPT, Scene, at, span
from support.traces import Trace
from tfprobe.ingest.opening import open_run
from tfprobe.store.manifest import Manifest

STEP_MS, STEPS = 100, 12


def worker_trace(own_ms, part="compute"):
    """In each step it works for 20 ms, spends own_ms(step) more on that part, and waits for the others."""
    trace = Trace()
    for step in range(STEPS):
        start, extra = step * STEP_MS, own_ms(step)
        late = extra if part == "python" else 0
        trace.step(start + late, STEP_MS - late)
        if part == "input" and extra:
            trace.wait(start, extra)
        begin = start + extra * (part != "compute")
        trace.op("dense/MatMul", "MatMul", begin, start + extra + 20 - begin)
        trace.op("allreduce", "CollectiveReduceV2", start + extra + 20, STEP_MS - extra - 20, thread="collective_ops/1")
    return trace


def worker_scene(folder, rank, workers, job="one", **options):
    manifest = Manifest(source="trace", job=job, rank=rank, workers=workers)
    return Scene(folder, manifest=manifest, pid=100 + rank, **options)


def training_run(folder, workers, step_ms, batch, losses):
    """A job with one epoch of 50 steps for each loss."""
    for rank in range(workers):
        scene = worker_scene(folder, rank, workers) if workers > 1 else Scene(folder)
        scene.add("loops", loop_id=0, kind="fit", function="train_step", file=SCRIPT, line=30)
        scene.add("batches", time_ns=at(0.5), source="fit", examples=batch, replicas=workers, steps_per_call=1)
        for step in range(50 * len(losses)):
            start = 1 + step * step_ms / 1000
            scene.add("calls", loop_id=0, **span(start, start + 0.999 * step_ms / 1000), built_graph=step == 0)
        for epoch, loss in enumerate(losses):
            end = at(1 + (epoch + 1) * 50 * step_ms / 1000) - 1000
            scene.add("metrics", time_ns=end, epoch=epoch, name="loss", value=float(loss))
        scene.finish()
    return open_run(folder / "run").path
