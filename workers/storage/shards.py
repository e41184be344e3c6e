"""A finished shard: one zip file, so that it is saved in one put and damage is noticed."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from ragenta.schemas.arrow import ANSWERS, JUDGMENTS, answers_table, judgments_table
from ragenta.schemas.records import Answer, Judgment, StageCost
from ragenta.schemas.requests import Usage

Record = tuple[Answer, list[Judgment]]

_CAUSES_KEPT = 20
_CAUSE_LENGTH = 200


class Tally(BaseModel):
    """What some records add up to."""

    answered: int = 0
    abstained: int = 0
    failed: int = 0
    # Records that left out work to meet a deadline.
    gave_up: int = 0
    # Failed questions by cause, the most common first.
    failures: dict[str, int] = {}
    usage: Usage = Usage()
    stages: dict[str, StageCost] = {}

    @property
    def done(self) -> int:
        return self.answered + self.abstained + self.failed

    @classmethod
    def of(cls, answers: list[Answer], stages: dict[str, StageCost]) -> "Tally":
        causes = (answer.error[:_CAUSE_LENGTH] for answer in answers if answer.error)
        return cls.model_validate(
            {
                **Counter(answer.status for answer in answers),
                "gave_up": sum(bool(each.gave_up) and each.status != "failed" for each in answers),
                "failures": dict(Counter(causes).most_common(_CAUSES_KEPT)),
                "usage": sum((answer.usage for answer in answers), Usage()),
                "stages": stages,
            }
        )

    def __add__(self, other: "Tally") -> "Tally":
        failures = Counter(self.failures) + Counter(other.failures)
        return Tally(
            answered=self.answered + other.answered,
            abstained=self.abstained + other.abstained,
            failed=self.failed + other.failed,
            gave_up=self.gave_up + other.gave_up,
            failures=dict(failures.most_common(_CAUSES_KEPT)),
            usage=self.usage + other.usage,
            stages=_add_stages(self.stages, other.stages),
        )


def _add_stages(*groups: dict[str, StageCost]) -> dict[str, StageCost]:
    total: dict[str, StageCost] = {}
    for group in groups:
        for name, cost in group.items():
            before = total.get(name, StageCost())
            total[name] = StageCost(
                seconds=before.seconds + cost.seconds, usage=before.usage + cost.usage
            )
    return total


class ShardSummary(BaseModel):
    tally: Tally
    # The run's wall time, and the start-up in it, over all attempts until this shard was saved.
    run_seconds: float
    startup_seconds: float


@dataclass(frozen=True)
class Shard:
    summary: ShardSummary
    lines: bytes
    answers: pa.Table
    judgments: pa.Table

    @classmethod
    def of(cls, records: Iterable[Record], summary: ShardSummary) -> "Shard":
        answers, judgments = zip(*records, strict=True)
        return cls(
            summary,
            "".join(_line(answer) for answer in answers).encode(),
            answers_table(answers),
            judgments_table(row for rows in judgments for row in rows),
        )

    def records(self) -> list[Record]:
        judgments: dict[str, list[Judgment]] = {}
        for row in self.judgments.to_pylist():
            judgments.setdefault(row["id"], []).append(Judgment(**row))
        answers = map(Answer.model_validate_json, self.lines.splitlines())
        return [(answer, judgments.get(str(answer.id), [])) for answer in answers]

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("summary.json", self.summary.model_dump_json())
            archive.writestr("answers.jsonl", self.lines, zipfile.ZIP_DEFLATED, compresslevel=1)
            archive.writestr("answers.parquet", _parquet(self.answers))
            archive.writestr("judgments.parquet", _parquet(self.judgments))
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Shard":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            shard = cls(
                ShardSummary.model_validate_json(archive.read("summary.json")),
                archive.read("answers.jsonl"),
                _table(archive.read("answers.parquet")),
                _table(archive.read("judgments.parquet")),
            )
        if shard.answers.schema == ANSWERS and shard.judgments.schema == JUDGMENTS:
            return shard
        # An earlier release wrote it. The fields added since get their defaults.
        return cls.of(shard.records(), shard.summary)


def read_summary(stream: IO[bytes]) -> ShardSummary:
    with zipfile.ZipFile(stream) as archive:
        return ShardSummary.model_validate_json(archive.read("summary.json"))


def _line(answer: Answer) -> str:
    # JSON allows these raw, but str.splitlines() and some editors end a line at them.
    line = answer.model_dump_json()
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line + "\n"


def _parquet(table: pa.Table) -> bytes:
    content = io.BytesIO()
    pq.write_table(table, content, compression="zstd", write_statistics=False)
    return content.getvalue()


def _table(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
