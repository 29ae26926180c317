import ast
import textwrap

import pytest

from tfprobe.ingest.aliases import Aliases
from tfprobe.ingest.containers import bound_of

LOOP = "N = 5 * 10**2\ndef main():\n  for step, x in enumerate(data):\n"


def bound_in_loop(body):
    return bound_of("kept", ast.parse(LOOP + textwrap.indent(body, "    ")))


@pytest.mark.parametrize(
    ("body", "items"),
    [
        ("if len(kept) > N: kept.pop(next(iter(kept)))\nkept[x] = 1", 500),
        ("while N <= len(kept): del kept[0]\nkept.append(x)", 500),
        ("if len(self.kept) == self.capacity: self.kept = self.kept[1:]\nself.kept.append(x)", None),
        ("if x not in kept and len(kept) < int(1e3): kept[x] = 1", 1000),
        ("if not len(kept) >= N: kept.append(x)", 500),
        ("if len(kept) >= N: continue\nkept.append(x)", 500),
        ("if size >= N: kept, seen = [], 0\nkept.append(x)\nsize = len(kept)", 500),
        ("if used > budget: kept.popitem()\nused += x.nbytes\nkept[x] = 1", None),
        ("if step % 100 == 0: kept.clear()\nkept.append(x)", None),
        ("kept = kept[-N:]\nkept.append(x)", 500),
        ("kept[:] = sorted(kept + [x])[:20]", 20),
        ("del kept[:-N]\nkept.append(x)", 500),
        ("kept[step % N] = x", 500),
        ("kept[self.at] = x\nself.at = (self.at + 1) % N", 500),
        ("kept[at] = x\nat += 1\nat %= N", 500),
        ("if len(kept) < 10**10**10: kept.append(x)", None),
    ],
)
def test_a_bound_is_found_with_its_length(body, items):
    assert bound_in_loop(body) == (4, items)


@pytest.mark.parametrize(
    "body",
    [
        "if len(kept) < N: continue\nlearn(kept)",
        "if len(kept) > N: learn(kept)",
        "if len(kept) > N: kept.append(x)",
        "if len(other) > N: other.pop(0)",
        "if len(kept) > 0: kept.pop()",
        "if is_fixed: kept.clear()",
        "if mode == 'fixed': kept.clear()",
        "if x in kept: del kept[x]",
        "if loss < best: kept.pop()",
        "if step % 10 == 0: kept.append(x)",
        "if step > N: kept = kept + [x]",
        "recent = kept[-N:]",
        "kept = kept[:-1]",
        "del kept[-1:]",
        "kept['step %d' % step] = x",
    ],
)
def test_what_only_looks_like_a_bound_is_none(body):
    assert bound_in_loop(f"kept.append(x)\n{body}") is None


def test_a_trim_after_the_loop_is_no_bound():
    assert bound_of("kept", ast.parse(LOOP + "    kept.append(x)\n  kept = kept[-N:]")) is None


@pytest.mark.parametrize(
    ("before", "loop", "after", "bound"),
    [
        ("kept = []", "for x in data", "return np.concatenate(kept)", (3, None)),
        ("kept = []", "for x in data", "return len(kept)", None),
        ("kept = []", "for x in data", "return np.stack(kept[-10:])", None),
        ("kept = []", "while True", "return np.stack(kept)", None),
        ("global kept", "for x in data", "return np.stack(kept)", None),
    ],
)
def test_results_that_one_loop_collects_and_that_are_then_joined_are_bounded_by_it(before, loop, after, bound):
    assert bound_of("kept", ast.parse(f"def main():\n {before}\n {loop}: kept.append(x)\n {after}")) == bound


def test_a_bound_can_be_in_a_method_of_its_own():
    source = "class Cache:\n def add(self, x): self.kept.append(x)\n def trim(self):\n  del self.kept[100:]"
    assert bound_of("kept", ast.parse(source)) == (4, 100)


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("log = kept\nlog.append(x)", [1, 2]),
        ("def add(x, log):\n log.append(x)\nadd(1, agent.kept)\nlog.append(2)", [1, 2]),
        ("def add(log): pass\ndef on(to): add(log=to)\non(kept)", [1]),
        ("class A:\n def __init__(self, to): self.log = to\nA(kept)", [1, 2, 3]),
        ("def one():\n to = kept\ndef other(to):\n log = to", []),
        ("log = kept[0]\nlog = list(kept)\nkept = kept", []),
    ],
)
def test_a_container_is_followed_under_other_names_where_they_hold(source, lines):
    logs = [one for one in Aliases({"a.py": ast.parse(source)}).of("kept") if one.name == "log"]
    numbers = range(1, source.count("\n") + 2)
    assert [line for line in numbers if any(one.holds_at("a.py", line) for one in logs)] == lines
