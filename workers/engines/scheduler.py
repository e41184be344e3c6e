"""Continuous batching with prefix reuse: which tokens of which sequences make the next step."""

import sys
from collections import deque
from typing import Protocol

import torch

from ragenta.workers.engines.sequence import Sequence

# Waiting a step for another sequence's prefill pays from this many shared tokens on.
_WORTH_WAITING = 16

# A sequence, and how many of its tokens to compute.
Work = list[tuple[Sequence, int]]


class Runner(Protocol):
    # Limits of one step, and on the tokens that all sequences hold in memory.
    step_tokens: int
    step_sequences: int
    memory_tokens: int

    def reuse(self, sequence: Sequence, source: Sequence, length: int) -> bool:
        """Copy the memory of `source`'s first tokens, if the model allows that."""

    def forward(self, work: Work) -> list[torch.Tensor]:
        """The next token's logits for each sequence whose last token is among the work."""


class Scheduler:
    """`add` may be called from any thread, while `step` runs on another."""

    def __init__(self, runner: Runner, most_kept: int = sys.maxsize) -> None:
        self._runner, self._most_kept = runner, most_kept
        self._arrived: deque[Sequence] = deque()
        self._waiting: deque[Sequence] = deque()
        self._running: list[Sequence] = []
        # Finished sequences whose memory may be reused, least recently used first.
        self._kept: list[Sequence] = []

    def add(self, sequence: Sequence) -> None:
        self._arrived.append(sequence)

    @property
    def idle(self) -> bool:
        return not (self._arrived or self._waiting or self._running)

    def step(self) -> list[Sequence]:
        """Run the model once. Returns the sequences that finished."""
        self._queue_arrivals()
        self._running = [each for each in self._running if not each.abandoned]
        work = self._plan()
        logits = iter(self._runner.forward(work) if work else [])
        for sequence, count in work:
            sequence.computed += count
            if sequence.computed == len(sequence.tokens):
                sequence.advance(next(logits))
        finished = [each for each in self._running if each.finished]
        self._running = [each for each in self._running if not each.finished]
        self._kept += finished
        return finished

    def _queue_arrivals(self) -> None:
        warm = {each.prefix_key for each in self._kept + self._running} - {""}
        while self._arrived:
            sequence = self._arrived.popleft()
            # Behind a long queue, its prefix would be evicted before its turn.
            if sequence.prefix_key in warm:
                self._waiting.appendleft(sequence)
            else:
                self._waiting.append(sequence)

    def _plan(self) -> Work:
        # Every running sequence gets a token, so that replies never wait for a long prompt.
        work: Work = []
        spare = self._runner.step_tokens - len(self._running)
        for sequence in self._running:
            count = min(len(sequence.tokens) - sequence.computed, 1 + max(spare, 0))
            work.append((sequence, count))
            spare -= count - 1
        deferred: list[Sequence] = []
        while self._waiting and spare > 0 and len(deferred) < self._runner.step_sequences:
            sequence = self._waiting[0]
            if not (sequence.abandoned or self._has_room(sequence)):
                break
            self._waiting.popleft()
            if sequence.abandoned:
                continue
            if not self._admit(sequence):
                deferred.append(sequence)
                continue
            count = min(len(sequence.tokens) - sequence.computed, spare)
            work.append((sequence, count))
            spare -= count
        self._waiting.extendleft(reversed(deferred))
        return work

    def _has_room(self, sequence: Sequence) -> bool:
        # A quarter of the memory is left to finished sequences, whose second calls are on the way.
        held = sum(each.capacity for each in self._running) + sequence.capacity
        return not self._running or (
            len(self._running) < self._runner.step_sequences
            and held <= 0.75 * self._runner.memory_tokens
        )

    def _admit(self, sequence: Sequence) -> bool:
        """Start from the longest prefix in memory, unless a much longer one is on its way."""
        source, length, promised = None, 0, 0
        for other in self._kept + self._running:
            shared = sequence.shared_prefix(other)
            promised = max(promised, shared)
            if min(shared, other.computed) >= max(length, 1):
                source, length = other, min(shared, other.computed)
        if promised - length >= _WORTH_WAITING:
            return False
        if source and self._runner.reuse(sequence, source, length):
            sequence.computed = sequence.reused = length
            if source in self._kept:
                self._kept.remove(source)
                self._kept.append(source)
        self._running.append(sequence)
        held = sum(each.capacity for each in self._kept + self._running)
        while self._kept and (held > self._runner.memory_tokens or self._kept[self._most_kept :]):
            evicted = self._kept.pop(0)
            evicted.memory = None
            held -= evicted.capacity
        return True
