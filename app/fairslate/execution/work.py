"""Work that starts on the event loop, and moves to a thread if it proves long."""

from collections.abc import Generator

# A generator that yields before anything which may take more than about a millisecond. Whoever runs it may go on in
# another thread, with all that it has done so far. Its result never depends on where it ran.
type Work[T] = Generator[None, None, T]


def finish[T](work: Work[T]) -> T:
    """Run what is left of it in this thread."""
    try:
        while True:
            next(work)
    except StopIteration as done:
        result: T = done.value
        return result
