from dataclasses import replace

import pyarrow.parquet as pq

from ragenta.schemas.arrow import JUDGMENTS
from ragenta.workers.storage.store import RunStore
from tests.workers.storage.test_store import shard_of


def test_shards_from_before_a_column_was_added_merge_with_new_ones(tmp_path):
    records, new = shard_of("first", "second")
    old = replace(new, judgments=new.judgments.drop_columns(["page", "section", "text"]))
    store = RunStore(tmp_path)
    store.save_shard(0, old)
    store.save_shard(1, new)
    assert store.read_shard(0).records() == records
    store.merge(range(2))
    merged = pq.read_table(tmp_path / "judgments.parquet")
    assert (merged.schema, merged["text"].to_pylist()) == (JUDGMENTS, [None, None])
