"""Reads a Chrome trace with the importer of chrome://tracing, which XProf ships in its trace viewer."""

import json
from importlib.resources import files
from pathlib import Path

from support.browser import Visit, chromium

_READ = """text => {
  const model = new tr.Model(), options = new tr.importer.ImportOptions();
  options.shiftWorldToZero = false;
  new tr.importer.Import(model, options).importTraces([text]);
  const round = ms => Number(ms.toFixed(6));
  const threads = model.getAllThreads();
  const slices = threads.flatMap(thread => [...thread.sliceGroup.slices, ...thread.asyncSliceGroup.slices]);
  const series = model.getAllCounters().flatMap(counter => counter.series.map(one => [counter, one]));
  return JSON.stringify({
    slices: slices.sort((one, other) => one.start - other.start).map(slice => (
      {name: slice.title, category: slice.category, start_ms: round(slice.start), length_ms: round(slice.duration)}
    )),
    counters: Object.fromEntries(series.map(([counter, one]) => (
      [`${counter.name}: ${one.name}`, one.samples.map(sample => [round(sample.timestamp), sample.value])]
    ))),
    problems: model.importWarnings.map(warning => warning.message),
  });
}"""


def read_trace(file):
    viewer = Path(str(files("xprof") / "static" / "trace_viewer_index.html"))
    with chromium() as browser:
        return json.loads(Visit(browser, viewer.as_uri()).page.evaluate(_READ, file.read_text()))
