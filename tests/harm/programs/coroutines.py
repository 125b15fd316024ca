"""Generators and tasks are resumed, thrown into, closed and cancelled in the same order."""
import asyncio
import contextvars

name = contextvars.ContextVar("name")


def inner():
    try:
        print("sent", (yield 1))
        yield 2
    except KeyError:
        yield "caught"
    finally:
        print("closed")


def outer():
    yield from inner()


async def counts():
    try:
        for number in range(9):
            yield number
            await asyncio.sleep(0)
    finally:
        print("no more for", name.get())


async def task(own):
    name.set(own)
    numbers = counts()
    async for number in numbers:
        print(name.get(), number)
        if number == 2:
            await numbers.aclose()


async def main():
    sleeper = asyncio.ensure_future(asyncio.sleep(999))
    await asyncio.gather(task("a"), task("b"))
    sleeper.cancel()
    print(await asyncio.gather(sleeper, return_exceptions=True))


generator = outer()
print(next(generator), generator.send("x"), generator.throw(KeyError()))
del generator
asyncio.run(main())
