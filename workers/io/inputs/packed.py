"""Files that unpack to more than their size: compressed text and Parquet."""

import io
from collections.abc import Callable, Iterator
from typing import IO, Any

from ragenta.schemas.limits import FREE_PARQUET_BYTES, FREE_UNPACKED_BYTES, MAX_UNPACKED_RATIO
from ragenta.workers.io.inputs.fields import Row, RowError

# Few, because each row may be a whole book.
_PARQUET_BATCH_ROWS = 32


def check_unpacked(unpacked: int, packed: int, free: int = FREE_UNPACKED_BYTES) -> None:
    if unpacked > max(free, MAX_UNPACKED_RATIO * packed):
        raise RowError(
            f"unpacks to over {MAX_UNPACKED_RATIO} times its size, which is the limit. "
            "If that is as it should be, give it as plain JSONL or CSV."
        )


class BoundedStream(io.RawIOBase):
    """Unpacks within the ratio to the bytes read so far, so that a large bomb stops early."""

    def __init__(self, packed: IO[bytes], decompress: Callable[[IO[bytes]], IO[bytes]]) -> None:
        self._packed = packed
        self._unpacked = decompress(packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unpacked.read(len(buffer))
        check_unpacked(self._unpacked.tell(), self._packed.tell())
        buffer[: len(data)] = data
        return len(data)


def parquet_rows(stream: IO[bytes], size: int) -> Iterator[tuple[int, Row]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        columns = (group.column(at) for group in groups for at in range(group.num_columns))
        check_unpacked(
            sum(each.total_uncompressed_size + each.num_values for each in columns), size
        )
        number = unpacked = 0
        for batch in file.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
            # A repeated value is stored once, so the sizes above can be far too small.
            unpacked += batch.nbytes
            check_unpacked(unpacked, size, FREE_PARQUET_BYTES)
            for row in batch.to_pylist(maps_as_pydicts="lossy"):
                number += 1
                yield number, row
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise RowError(f"not readable as Parquet: {error}") from None
