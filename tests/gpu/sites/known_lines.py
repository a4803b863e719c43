"""Where the accesses of kernels.cu are, and where a report says they were."""

from collections import Counter
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).resolve().parent

# A line as FILE:LINE, the call that it was inlined into or None, and the kind of access.
Place = tuple[str | None, str | None, str]


def marked(label: str, files: list[Path] | None = None) -> str:
    (found,) = (
        f"{file.name}:{number}"
        for file in files or [SOURCES / "kernels.cu", SOURCES / "inlined.cuh"]
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if line.rstrip(" */").endswith(f"line: {label}")
    )
    return found


def expected_places(kernel: str, threads: int, knows_calls: bool = True) -> Counter[Place]:
    reads: dict[str, list[tuple[str, str | None]]] = {
        "direct": [("direct left", None), ("direct right", None)],
        "inlining": [("inner", "inlining left"), ("shallow", "inlining right")],
        "calling": [("fetch", None), ("fetch", None)],
    }
    places: Counter[Place] = Counter({(marked(f"{kernel} sum"), None, "write"): threads})
    for line, call in reads[kernel]:
        places[marked(line), marked(call) if call and knows_calls else None, "read"] += threads
    return places


def name_line(site: dict[str, Any], prefix: str = "") -> str | None:
    file, line = site[f"{prefix}file"], site[f"{prefix}line"]
    return f"{Path(file).name}:{line}" if file else None


def reported_places(report: dict[str, Any]) -> Counter[Place]:
    """From the map `visits` of probes/by_site.bpf.c."""
    sites = {site["id"]: site for site in report["sites"]}
    places: Counter[Place] = Counter()
    for row in report["maps"]["visits"]:
        site = sites[row["key"]]
        places[name_line(site), name_line(site, "outer_"), site["access"]] += row["value"]
    return places
