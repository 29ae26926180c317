"""What trace and attach do before and after they record."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tfprobe.analysis.config import load_config
from tfprobe.analysis.rules import analyze, load_rules
from tfprobe.capture.recording import Recording
from tfprobe.ingest.opening import finish_run
from tfprobe.report.findings import write_text


class Reporter:
    def __init__(self, rule_folders: Sequence[Path]) -> None:
        """Reads the rules and the configuration first, so that a typo in them does not cost a whole run."""
        self._rules = load_rules(rule_folders)
        self._config = load_config(Path.cwd(), self._rules)

    def finish(self, recording: Recording) -> None:
        run = finish_run(recording.run, recording.manifest)
        write_text([run], analyze([run], self._rules, config=self._config, with_overviews=True), sys.stderr)
