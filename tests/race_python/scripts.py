"""Programs with races, for any Python from 3.9 on. The arguments are one's name and a folder."""

import asyncio
import ctypes
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import gpu_package as gpu

BUILT = Path(sys.argv[2])
gpu.start()
first, second, source = gpu.stream(), gpu.stream(), gpu.device_memory()
result = gpu.pinned_memory()  # mark: allocation
gpu.download(result, source, first)  # mark: download


class Reader:
    def __init__(self) -> None:
        gpu.read(result)  # mark: method

    def __del__(self) -> None:
        gpu.read(result)


def lines() -> None:
    for _ in range(3):
        gpu.read(result)  # mark: one
        gpu.read(result)  # mark: two
    ctypes.string_at(result, 100)  # mark: copied
    ctypes.CDLL(str(BUILT / "libpython_extension.so")).read_first(result)
    Reader()


def launches() -> None:
    one, other = gpu.device_memory(), gpu.device_memory()
    for memory in (one, other):
        gpu.launch(BUILT / "pair.cubin", memory, first)  # mark: launch
    gpu.launch(BUILT / "pair.cubin", one, second)  # mark: rival
    gpu.launch(BUILT / "pair.cubin", other, second)  # mark: again


def recursion() -> None:
    """The paths through it, times these copies, are more pairs than a process can hold."""
    gpu.call("cuStreamSynchronize", first)
    for number in range(12):
        exec(compile("gpu.download(result, source, first)", f"/{number}.py", "exec"))
        ctypes.CDLL(str(BUILT / "libpython_extension.so")).sum_by_halves(result, 1024)
        gpu.call("cuStreamSynchronize", first)


def native_threads() -> None:
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    for reader in (libc.strlen, libc.atoi, libc.atof):
        libc.pthread_create(ctypes.byref(thread), None, reader, result)
        libc.pthread_join(thread, None)


def generator() -> Iterator[object]:
    yield None
    yield gpu.read(result)


async def coroutine() -> None:
    await asyncio.sleep(0)
    gpu.read(result)


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    else:
        gpu.read(result)


def shapes() -> None:
    list(generator())
    asyncio.run(coroutine())
    descend(200)
    sorted([1], key=lambda _: gpu.read(result))
    assert [gpu.read(result) for _ in range(1)]
    for _ in range(100):  # until the interpreter has specialised the call
        Reader()
    signal.signal(signal.SIGUSR1, lambda *_: gpu.read(result))
    signal.raise_signal(signal.SIGUSR1)
    thread = threading.Thread(target=lambda: gpu.read(result))
    thread.start()
    thread.join()
    for name in ("é", "函数", "𠀀"):
        exec(
            compile(f"def {name}(): gpu.read(result)\n{name}()", f"/{name}/\x1b.py", "exec"),
            None,
            {},
        )
    for number in range(20):  # each has the addresses of the one before
        exec(compile("gpu.read(result)", f"/made/{number:02}.py", "exec"))
        exec(compile("\n" * number + "gpu.read(result)", "/made/again.py", "exec"))
    gaps = "".join("\n" * gap + "gpu.read(\n\nresult)\n" for gap in (0, 1, 2, 40, 130, 300, 5000))
    exec(compile(f"pad = [{'str(1), ' * 300}]\n{gaps}", "/made/long.py", "exec"))


def daemons() -> None:
    """They are in the driver while the interpreter frees their frames."""
    started = threading.Semaphore(0)

    def work() -> None:
        gpu.call("cuCtxSetCurrent", gpu.context)
        queue, memory = gpu.stream(), gpu.device_memory()
        started.release()
        while True:
            gpu.driver.cuMemsetD8Async(memory, 0, ctypes.c_size_t(1), queue)
            gpu.driver.cuStreamSynchronize(queue)

    for _ in range(3):
        threading.Thread(target=work, daemon=True).start()
        started.acquire()


def endless_names() -> None:
    memory = gpu.device_memory()
    fill = "gpu.driver.cuMemsetD8Async(memory, 0, ctypes.c_size_t(1), first)"
    for number in range(9000):
        exec(compile(fill, f"/{number:01000}.py", "exec"), None, {"memory": memory})
    gpu.read(result)


globals()[sys.argv[1]]()
gpu.finish()
