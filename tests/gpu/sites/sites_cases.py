"""Site ids lead to the right source lines, or to offsets where there are none."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from known_lines import SOURCES, Place, expected_places, marked, reported_places

from harness import Report, require
from trial import Case, Trial, values

TRITON_SOURCE, TRITON_ELEMENTS = SOURCES / "triton_lines.py", 1001


def require_places(report: Report, expected: Counter[Place]) -> None:
    found = reported_places(report.data)
    require(
        found == expected, f"accesses at {dict(found - expected)}, not {dict(expected - found)}"
    )


def on_lines(trial: Trial, knows_calls: bool = True) -> None:
    launched, report = values(trial.traced_unchanged().stdout, "launched"), trial.report()
    report.require_all_probed()
    expected: Counter[Place] = Counter()
    for kernel, threads in launched.items():
        expected += expected_places(kernel, threads, knows_calls)
    require_places(report, expected)
    places = {(site["function"], site["offset"]) for site in report.data["sites"]}
    require(len(places) == report.data["site_count"], "a site has two ids")


def at_offsets(trial: Trial) -> None:
    threads, report = values(trial.traced_unchanged().stdout, "launched").total(), trial.report()
    report.require_all_probed()
    require_places(
        report, Counter({(None, None, "read"): 2 * threads, (None, None, "write"): threads})
    )
    labels = [row["site"] for row in report.data["maps"]["visits"]]
    require(len(set(labels)) == len(labels) >= 8, f"the sites are {labels}")


def in_triton(trial: Trial) -> None:
    """The program is a copy of its source, under another name."""
    trial.traced_unchanged()
    found: Counter[tuple[str, str]] = Counter()
    for (line, _, access), count in reported_places(trial.report().data).items():
        found[str(line).replace("triton-lines", TRITON_SOURCE.name), access] += count
    places = [
        (marked(label, [TRITON_SOURCE]), access)
        for label, access in (("left", "read"), ("fetch", "read"), ("sum", "write"))
    ]
    require(found == Counter(dict.fromkeys(places, TRITON_ELEMENTS)), f"{found}, not at {places}")


def cases() -> Iterator[Case]:
    for backend in ("sass", "ptx"):
        options = f"by_site.bpf.o --backend {backend}"
        debug = partial(on_lines, knows_calls=False)
        yield Case(f"sites/lineinfo+{backend}", "lines lines", options, on_lines)
        yield Case(f"sites/debug+{backend}", "lines-debug lines", options, debug)
        yield Case(f"sites/no_lines+{backend}", "lines-none lines", options, at_offsets)
        yield Case(f"sites/triton+{backend}", "triton-lines", f"{options} -k add_on*", in_triton)
