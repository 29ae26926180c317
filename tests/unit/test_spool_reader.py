import json

from tfprobe.ingest.spool import BLOCK_BYTES, SpoolReader


def test_lines_longer_than_a_block_are_read_in_order(tmp_path):
    texts = ["a", "b" * 3 * BLOCK_BYTES, *map(str, range(100_000)), "c" * 3 * BLOCK_BYTES]
    (tmp_path / "7.loops.jsonl").write_text("".join(json.dumps({"function": [text]}) + "\n" for text in texts))
    reader = SpoolReader(tmp_path)
    assert [text for _, piece in reader.columns("loops") for text in piece["function"].to_pylist()] == texts
    assert reader.damaged_lines == 0
