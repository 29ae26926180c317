"""Which trials to run, and what they prove. A machine's speed drifts, so only neighbouring trials are compared."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from tfprobe.tuning.options import Knob
from tfprobe.tuning.trials import Setup, Trials

# A setting is kept if it gains this much. One that gains less than CLEAR_GAIN must do so twice.
WORTHWHILE_GAIN, CLEAR_GAIN = 1.05, 1.5
# The whole interval must be beyond this.
LEAST_GAIN = 1.02
LEAST_PAIRS = 3
# Student's t by the number of pairs. It is for 98%, since looking again after each pair gives chance more tries.
_T = {3: 6.965, 4: 4.541, 5: 3.747, 6: 3.365, 7: 3.143, 8: 2.998}


@dataclass(frozen=True)
class Duel:
    setup: Setup
    # Each pair's step times: the baseline's, and this setup's.
    pairs: list[tuple[float, float]]

    @property
    def step_ms(self) -> tuple[float, float]:
        baseline, own = map(statistics.geometric_mean, zip(*self.pairs, strict=True))
        return baseline, own

    @property
    def speed_up(self) -> float:
        return self.step_ms[0] / self.step_ms[1]

    @property
    def interval(self) -> tuple[float, float] | None:
        if len(self.pairs) < LEAST_PAIRS:
            return None
        spread = statistics.stdev(math.log(baseline / own) for baseline, own in self.pairs)
        reach = math.exp(_T[len(self.pairs)] * spread / math.sqrt(len(self.pairs)))
        return self.speed_up / reach, self.speed_up * reach

    @property
    def verdict(self) -> str:
        if not self.interval:
            return "unconfirmed"
        return "faster" if self.interval[0] > LEAST_GAIN else "slower" if self.interval[1] < 1 / LEAST_GAIN else "same"


def best_setup(trials: Trials, baseline: Setup, knobs: Sequence[Knob]) -> tuple[Setup, list[dict[str, str]]]:
    """One knob at a time, each on top of the best so far. Also gives the options that there was no time for."""
    best, untried = baseline, []
    best_ms = trials.measure(best).step_ms if knobs and trials.has_time_for(2) else None
    for knob in knobs:
        before = dict(best.variables)
        for option in knob:
            # Leaves time to check the winner, if there is one yet.
            if not best_ms or not trials.has_time_for(1 + 2 * LEAST_PAIRS * (best != baseline)):
                untried.append(option)
                continue
            setup = Setup(baseline.python, tuple((before | option).items()))
            step_ms = trials.measure(setup).step_ms
            if (
                step_ms
                and WORTHWHILE_GAIN < best_ms / step_ms < CLEAR_GAIN
                and trials.has_time_for(2 + 2 * LEAST_PAIRS)
            ):
                best_ms, step_ms = trials.measure(best).step_ms or best_ms, trials.measure(setup).step_ms
            if step_ms and best_ms / step_ms > WORTHWHILE_GAIN:
                best, best_ms = setup, step_ms
    return best, untried


def duel(trials: Trials, baseline: Setup, setup: Setup, is_two_sided: bool = False) -> Duel:
    """Fresh trials, since those that chose the winner flatter it. Every other pair is in reverse order."""
    result = Duel(setup, [])
    while len(result.pairs) < max(_T) and trials.has_time_for(2) and not _is_settled(result, is_two_sided):
        order = (baseline, setup) if len(result.pairs) % 2 == 0 else (setup, baseline)
        times = {one: trials.measure(one).step_ms for one in order}
        baseline_ms, own_ms = times[baseline], times[setup]
        if not (baseline_ms and own_ms):
            break
        result.pairs.append((baseline_ms, own_ms))
    return result


def _is_settled(result: Duel, is_two_sided: bool) -> bool:
    if not result.interval:
        return False
    gain = max(result.speed_up, 1 / result.speed_up) if is_two_sided else result.speed_up
    return result.verdict != "same" or gain < WORTHWHILE_GAIN
