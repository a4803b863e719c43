"""What the scenarios of file rings share."""

import os
import tempfile

from buffer_rig import library

from file_ring import FileRing

PATIENCE_MS = 30_000


def new_ring() -> FileRing:
    return FileRing(library._name)


def new_file(content: bytes) -> int:
    descriptor, path = tempfile.mkstemp()
    os.unlink(path)
    assert os.write(descriptor, content) == len(content)
    return descriptor


def results(ring: FileRing, count: int) -> list[int]:
    """In the order of their user data."""
    completions = ring.wait(count, PATIENCE_MS)
    for done in completions:
        if done.result < 0:
            print(f"request {done.user_data}: {done.message.decode()}")
    if len(completions) < count:
        # Closing the ring could wait for ever too.
        print(f"only {len(completions)} of {count} requests completed", flush=True)
        os._exit(1)
    return [done.result for done in sorted(completions, key=lambda done: done.user_data)]
