"""What the probes of examples/hazards cost a vector add, beside the verifier's estimates."""

import contextlib
import json
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import Any

import harness
from bench.record import Record
from bench.worker import Worker, started_workers, turns
from harness import Build, Outcome, require

ELEMENTS = 1 << 24  # three such vectors are four times the L2 cache
LAUNCHES, REPLAYS = 5, 9
MILLIONS = ELEMENTS / 1e6


@dataclass(frozen=True)
class Version:
    """A probe of examples/hazards, and the options that it is verified and run with."""

    probe: str
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.probe, *self.options])

    @property
    def object(self) -> str:
        return f"{self.probe}.bpf.o"

    def verify(self, build: Build, *options: str) -> Outcome:
        warpbee, probe = build.tool("warpbee"), build.gpu_file(self.object)
        outcome = harness.run([warpbee, "verify", *self.options, *options, probe], timeout=60)
        require(outcome.status in (0, 1), f"{self}: {outcome.ending}: {outcome.stderr.strip()}")
        return outcome

    def findings(self, build: Build) -> list[dict[str, Any]]:
        return list(json.loads(self.verify(build, "--json").stdout)["findings"])

    def estimate(self, build: Build, tag: str) -> float:
        """In microseconds per million threads."""
        costs = [f["cost"] for f in self.findings(build) if f["tag"] == tag]
        require(costs, f"{self}: no [{tag}] finding")
        return float(sum(cost["us_per_million_threads"] for cost in costs))


@dataclass(frozen=True)
class Hazard:
    name: str
    tag: str
    options: tuple[str, ...] = ()

    @property
    def naive(self) -> Version:
        return Version(self.name, self.options)

    @property
    def mended(self) -> Version:
        return Version(f"{self.name}_mended", self.options)


CONTENTION = Hazard("contention", "contention", ("--no-repair",))
MEASURED = (Hazard("divergence", "divergence"), Hazard("stride", "coalescing"), CONTENTION)
REPAIRED = Version(CONTENTION.name)
LOCK = Hazard("lock", "sync")


@dataclass(frozen=True)
class Result:
    added: float  # to the untraced kernel, in microseconds per million threads
    threads: int
    values: list[Any]  # the globals, then each map's values in the order of their keys


def time_in_turns(record: Record, workers: dict[str, Worker]) -> dict[str, tuple[float, int]]:
    """Each worker's median microseconds, and the threads that it launched."""
    for worker in workers.values():
        worker.answer()
    answers: dict[Worker, list[Any]] = {worker: [] for worker in workers.values()}
    for worker in turns(list(answers), rounds=5, seconds=4):
        answers[worker].append(worker.ask(ELEMENTS, LAUNCHES, REPLAYS))
    samples = {name: [a["microseconds"] for a in answers[w]] for name, w in workers.items()}
    record.detail("hazards: microseconds", samples)
    return {
        name: (median(samples[name]), sum(answer["threads"] for answer in answers[worker]))
        for name, worker in workers.items()
    }


def run_versions(record: Record, versions: list[Version]) -> dict[Version, Result]:
    program = [record.build.gpu_file("vector-worker")]
    reports = {v: record.scratch / f"hazards-{index}.json" for index, v in enumerate(versions)}
    commands = {
        str(version): record.build.traced([*version.options, version.object], report, program)
        for version, report in reports.items()
    }
    with contextlib.ExitStack() as stack:
        workers = {
            name: stack.enter_context(started_workers(record, name, [None], command))[0]
            for name, command in {"plain": program, **commands}.items()
        }
        timings = time_in_turns(record, workers)
        for worker in workers.values():
            worker.finish()
    plain, _ = timings["plain"]
    record.note("hazards: the vector add alone", per_million(plain / MILLIONS))
    results = {}
    for version, path in reports.items():
        report = harness.Report(path)
        report.require_all_probed()
        rows = [row["value"] for rows in report.data["maps"].values() for row in rows]
        microseconds, threads = timings[str(version)]
        added = (microseconds - plain) / MILLIONS
        results[version] = Result(added, threads, [*report.globals.values(), *rows])
    return results


def per_million(microseconds: float) -> str:
    return f"{microseconds:.2f} us per million threads"


def in_order(costs: dict[str, float]) -> str:
    return " > ".join(sorted(costs, key=costs.__getitem__, reverse=True))


def check_ranking(record: Record, estimated: dict[str, float], measured: dict[str, float]) -> None:
    agree = all(
        (estimated[a] - estimated[b]) * (measured[a] - measured[b]) > 0
        for a, b in combinations(measured, 2)
    )
    record.note("hazards: ranked by estimate", in_order(estimated))
    record.check("hazards: ranked by measurement", in_order(measured), "the same", agree)


def check_repair(record: Record, results: dict[Version, Result]) -> None:
    bound = REPAIRED.estimate(record.build, CONTENTION.tag)
    added = results[REPAIRED].added
    value = f"estimated at most {bound:.2f}, measured {added:.2f}"
    record.check("hazards: contention, repaired", value, "estimate", added <= bound)


def check_values(record: Record, results: dict[Version, Result]) -> None:
    pairs = [(results[hazard.naive].values, results[hazard.mended].values) for hazard in MEASURED]
    alike = sum(any(naive) and naive == mended for naive, mended in pairs)
    record.check_all("hazards: twins with the same results", alike, len(pairs))
    counters = [results[version] for version in (CONTENTION.naive, CONTENTION.mended, REPAIRED)]
    exact = sum(result.values == [result.threads] for result in counters)
    record.check_all("hazards: exact thread counts", exact, len(counters))


def measure(record: Record) -> None:
    """A hazard's measured cost is what it adds beyond its twin, which is what is estimated."""
    estimated = {h.name: h.naive.estimate(record.build, h.tag) for h in MEASURED}
    versions = [version for hazard in MEASURED for version in (hazard.naive, hazard.mended)]
    results = run_versions(record, [*versions, REPAIRED])
    measured = {}
    for hazard in MEASURED:
        naive, mended = results[hazard.naive].added, results[hazard.mended].added
        measured[hazard.name] = naive - mended
        value = (
            f"estimated {estimated[hazard.name]:.2f}, measured {naive - mended:.2f} "
            f"(adds {naive:.2f}, twin {mended:.2f})"
        )
        record.check(f"hazards: {hazard.name}", value, "above 0", naive > mended)
    check_repair(record, results)
    check_values(record, results)
    check_ranking(record, estimated, measured)
