"""What a fit's evidence comes to, in a few plain sentences. The gateway imports this too."""

from collections.abc import Sequence
from typing import NotRequired

from typing_extensions import TypedDict

from icer_core.reports import (
    Ablation,
    AlternativeSummary,
    Association,
    Cluster,
    CountChoice,
    Findings,
    ViewContribution,
    cluster_title,
)

HOLDS, UNSTABLE = 0.75, 0.6  # Hennig's bars for a mean Jaccard index
_CLOSE_SCORE = -0.15
_NEEDED = 0.1  # the fraction of labels, beyond chance, whose change makes a view needed
_MOST_LISTED = 8

Names = list[str | None] | None


class Evidence(TypedDict):
    """The part of the findings that a verdict is made from. ``ablation`` may be empty."""

    structure: bool
    clusters: list[Cluster]
    contributions: list[ViewContribution]
    ablation: list[Ablation]
    alternatives: list[AlternativeSummary]
    count_choice: CountChoice | None
    associations: list[Association]
    cluster_names: NotRequired[Names]
    batch_from: NotRequired[str | None]
    known_labels_from: NotRequired[str | None]


def write_verdict(evidence: Evidence) -> str:
    if not evidence["structure"]:
        return (
            "There is nothing to find: noise would give clusters about as clear as these. Do not "
            "interpret the labels. Check that the views hold the same samples and the features "
            "that you meant."
        )
    clusters = [cluster for cluster in evidence["clusters"] if cluster["size"]]
    views = _on_views(evidence["contributions"], evidence["ablation"])
    stability = _on_clusters(clusters, evidence.get("cluster_names"))
    return " ".join(filter(None, [stability, views, _next_steps(evidence, clusters)]))


def with_ablation(findings: Findings, ablation: list[Ablation]) -> Findings:
    evidence: Evidence = {
        "structure": findings["structure"],
        "clusters": findings["clusters"],
        "contributions": findings["contributions"],
        "ablation": ablation,
        "alternatives": findings["alternatives"],
        "count_choice": findings["count_choice"],
        "associations": findings["associations"],
        "cluster_names": findings.get("cluster_names"),
        "batch_from": findings.get("batch_from"),
        "known_labels_from": findings.get("known_labels_from"),
    }
    return {**findings, "ablation": ablation, "verdict": write_verdict(evidence)}


def about_stability(clusters: Sequence[Cluster], names: Names = None) -> list[str]:
    clusters = [cluster for cluster in clusters if cluster["size"]]
    if not (unstable := [c for c in clusters if c["stability"] < UNSTABLE]):
        return []
    named = _named(unstable, clusters, names)
    return [
        f"{named[0].upper()}{named[1:]} {_verb(unstable, 'is', 'are')} unstable: the "
        f"stability in refits of 70% of the samples is below {UNSTABLE}. Do not rely on "
        f"{_verb(unstable, 'it', 'them')}."
    ]


def _on_clusters(clusters: list[Cluster], names: Names) -> str:
    groups = (
        ([c for c in clusters if c["stability"] >= HOLDS], "comes back", "come back"),
        (
            [c for c in clusters if UNSTABLE <= c["stability"] < HOLDS],
            "comes back in part",
            "come back in part",
        ),
        ([c for c in clusters if c["stability"] < UNSTABLE], "falls apart", "fall apart"),
    )
    parts = [
        f"{_named(own, clusters, names)} {_verb(own, *verbs)}" for own, *verbs in groups if own
    ]
    return f"When 70% of the samples are clustered again, {'; '.join(parts)}."


def _on_views(views: list[ViewContribution], ablation: list[Ablation]) -> str:
    if len(views) == 1:
        return ""
    tested = [
        (view["changed"] - view["changed_by_chance"], view)
        for view in ablation
        if view["changed"] is not None and view["changed_by_chance"] is not None
    ]
    if not tested:
        top = max(views, key=lambda view: view["share"])
        return f"View {top['name']!r} has the largest share in the clusters, {top['share']:.0%}."
    tested.sort(key=lambda pair: -pair[0])
    needed, most = [view["view"] for gap, view in tested if gap >= _NEEDED], tested[0][1]
    start = f"depend on {_listed([*map(repr, needed)])}" if needed else "depend on no single view"
    return (
        f"The clusters {start}: without {most['view']!r}, {most['changed']:.0%} of the samples "
        f"change cluster, where another seed changes {most['changed_by_chance']:.0%}."
    )


def _next_steps(evidence: Evidence, clusters: list[Cluster]) -> str:
    steps = []
    if len(clusters) > 2 and any(cluster["stability"] < UNSTABLE for cluster in clusters):
        steps.append("try fewer clusters")
    if evidence["count_choice"] and (other := evidence["count_choice"]["other"]):
        steps.append(f"try {' or '.join(map(str, other))} clusters, which the data also supports")
    if close := [a for a in evidence["alternatives"] if a["score"] > _CLOSE_SCORE]:
        name = f"alternative {n}" if (n := close[0]["number"]) else "the main answer"
        steps.append(f"look at {name}, which the data supports about as well")
    followed = [a["annotation"] for a in evidence["associations"] if is_followed(a)]
    if (batch := evidence.get("batch_from")) in followed:
        steps.append(f"ask why they still follow {batch!r}, which was corrected for")
    elif followed := [name for name in followed if name != evidence.get("known_labels_from")]:
        steps.append(f"ask whether {followed[0]!r}, which they follow, is technical")
    if len(evidence["contributions"]) > 1 and not evidence["ablation"]:
        steps.append("run the ablation to learn which views you need")
    return f"Next, {'; '.join(steps) or 'read the markers to name the clusters'}."


def is_followed(association: Association) -> bool:
    return association["strength"] > 0.5 and association["p_value"] < 1e-3


def _named(some: Sequence[Cluster], everything: Sequence[Cluster], names: Names) -> str:
    if len(some) == len(everything) > 1:
        return "both clusters" if len(some) == 2 else f"all {len(some)} clusters"
    if len(some) > _MOST_LISTED:
        return f"{len(some)} of the {len(everything)} clusters"
    titles = [cluster_title(cluster["cluster"], names) for cluster in some]
    return f"{_verb(some, 'cluster', 'clusters')} {_listed(titles)}"


def _verb(some: Sequence[Cluster], one: str, several: str) -> str:
    return one if len(some) == 1 else several


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
