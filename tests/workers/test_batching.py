import asyncio

from ragenta.workers.batching import Batcher


def submit_all(process, items):
    async def main():
        batcher = Batcher(process, max_size=2)
        return await asyncio.gather(*map(batcher.submit, items), return_exceptions=True)

    return asyncio.run(main())


def test_calls_made_together_share_a_batch_and_fail_alone():
    batches, error = [], ValueError()

    async def double(items):
        batches.append(items)
        return [error if item == 2 else item * 2 for item in items]

    assert submit_all(double, [1, 2, 3]) == [2, error, 6]
    assert batches == [[1, 2], [3]]


def test_a_failed_batch_fails_each_call():
    error = OSError()

    async def fail(items):
        raise error

    assert submit_all(fail, [1, 2]) == [error, error]
