"""How fast a file reaches the GPU: ring_perf, and the example against safetensors' own loader."""

import json
import re
import sys

from bench.record import PROGRAMS, Record
from harness import ROOT, SKIPPED

GAIN_LIMITS = {"loop of pread and copy": 8.0, "16 threads": 0.9}
STAGING_LIMIT_MIB = 256
ROW = re.compile(r"^(.+: .+?) +([\d.]+) GB/s", re.MULTILINE)


def rates(output: str) -> dict[str, float]:
    return {name: float(rate) for name, rate in ROW.findall(output)}


def judge(record: Record, output: str) -> None:
    found = rates(output)
    record.detail("file_ring", found)
    place = output.partition("\n")[0].partition(" to ")[2]
    record.check("file_ring: reads into", place, "a GPU", place.startswith("GPU"))
    ring = found.pop("read: ring")
    for name, limit in GAIN_LIMITS.items():
        other = found.pop(f"read: {name}")
        value = f"{ring / other:.2f}x, {ring:.1f} GB/s against {other:.1f}"
        record.check(f"file_ring: read, against {name}", value, f"{limit}x", ring >= limit * other)
    (staging,) = map(int, re.findall(r"(\d+) MiB of staging", output))
    is_small = staging <= STAGING_LIMIT_MIB
    record.check("file_ring: staging", f"{staging} MiB", f"{STAGING_LIMIT_MIB} MiB", is_small)
    for name, rate in found.items():
        record.note(f"file_ring: {name}", f"{rate:.1f} GB/s")


def measure_loaders(record: Record) -> None:
    library = record.build.folder / "lib" / "libwarpbee.so.0"
    outcome = record.run(
        [sys.executable, PROGRAMS / "tensor_loaders.py", library, record.scratch, "cuda"],
        {"PYTHONPATH": str(ROOT / "examples" / "safetensors_loader")},
    )
    if outcome.status == SKIPPED:
        record.skip("file_ring: safetensors", outcome.stderr.strip())
        return
    outcome.require_success()
    result = json.loads(outcome.stdout)
    record.detail("file_ring: safetensors", result)
    record.check_all("file_ring: safetensors, equal tensors", result["equal"], result["tensors"])
    for name, rate in result["rates"].items():
        record.note(f"file_ring: safetensors, {name}", f"{rate:.1f} GB/s")


def measure(record: Record) -> None:
    outcome = record.run([record.build.tool("ring_perf"), "--dir", record.scratch])
    outcome.require_success()
    judge(record, outcome.stdout)
    measure_loaders(record)
