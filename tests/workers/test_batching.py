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


def test_calls_that_wait_for_a_busy_batcher_go_together_unless_they_are_given_up():
    batches = []

    async def main():
        begun, free = asyncio.Event(), asyncio.Event()

        async def process(items):
            batches.append(items)
            begun.set()
            await free.wait()
            return items

        batcher = Batcher(process, max_running=1)
        results = [batcher.submit(1)]
        await begun.wait()
        for item in (2, 3, 4):
            results.append(batcher.submit(item))
            await asyncio.sleep(0)
        results.pop(2).cancel()
        free.set()
        return await asyncio.gather(*results)

    assert asyncio.run(main()) == [1, 2, 4]
    assert batches == [[1], [2, 4]]
