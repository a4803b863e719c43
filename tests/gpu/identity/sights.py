"""Holds what the threads saw (probes/identity.h) against the launches that the host saw."""

from collections import Counter
from typing import Any

from harness import require

GRAPH, PLACES = 2, 2
UNKNOWN = "the launch of some kernels is unknown"


def count_unknown(report: dict[str, Any], threads: int, graph_kernels: int) -> int:
    """Returns how many launches were not wholly named. None may be named wrongly."""
    made = {row["key"]["launch_id"]: row["key"] for row in report["maps"]["made"]}
    launches = sum(row["value"] for row in report["maps"]["made"])
    require(launches > 0 and len(made) == launches and 0 not in made, "launch ids are not unique")
    counts: Counter[int] = Counter()
    for row in report["maps"]["seen"]:
        sight = row["key"]
        counts[sight["launch_id"]] += row["value"]
        if not sight["launch_id"]:
            require(not sight["stream"], f"a stream without a launch: {sight}")
            continue
        launch = made.get(sight["launch_id"], {})
        right = launch.get("stream") == sight["stream"] and (
            launch["place"] == GRAPH or launch["argument"] == sight["argument"]
        )
        require(right, f"{sight} is not of {launch}")
    short = 0
    for number, launch in made.items():
        whole = threads * PLACES * (graph_kernels if launch["place"] == GRAPH else 1)
        require(counts[number] <= whole, f"{counts[number]} threads, not {whole}, saw {launch}")
        short += counts[number] < whole
    said = any(UNKNOWN in note for note in report["notes"])
    require(said == (counts[0] > 0), f"{counts[0]} saw no launch; the notes are {report['notes']}")
    require(report["complete"] != said, f"the notes are {report['notes']}")
    return short
