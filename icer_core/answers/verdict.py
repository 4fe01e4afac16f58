"""What a fit's evidence comes to, in a few plain sentences. The gateway imports this too."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from icer_core.reports import (
    Ablation,
    AlternativeSummary,
    Association,
    Cluster,
    CountChoice,
    Findings,
    ViewContribution,
)

HOLDS, UNSTABLE = 0.75, 0.6  # Hennig's bars for a mean Jaccard index
_CLOSE_SCORE = -0.15
_NEEDED = 0.1  # the fraction of labels, beyond chance, whose change makes a view needed
_MOST_LISTED = 8


class Evidence(TypedDict):
    """The part of the findings that a verdict is made from. ``ablation`` may be empty."""

    structure: bool
    clusters: list[Cluster]
    contributions: list[ViewContribution]
    ablation: list[Ablation]
    alternatives: list[AlternativeSummary]
    count_choice: CountChoice | None
    associations: list[Association]


def write_verdict(evidence: Evidence) -> str:
    if not evidence["structure"]:
        return (
            "There is nothing to find: noise would give clusters about as clear as these. Do not "
            "interpret the labels. Check that the views hold the same samples and the features "
            "that you meant."
        )
    clusters = [cluster for cluster in evidence["clusters"] if cluster["size"]]
    views = _on_views(evidence["contributions"], evidence["ablation"])
    return " ".join(filter(None, [_on_clusters(clusters), views, _next_steps(evidence, clusters)]))


def with_ablation(findings: Findings, ablation: list[Ablation]) -> Findings:
    evidence: Evidence = {
        "structure": findings["structure"],
        "clusters": findings["clusters"],
        "contributions": findings["contributions"],
        "ablation": ablation,
        "alternatives": findings["alternatives"],
        "count_choice": findings["count_choice"],
        "associations": findings["associations"],
    }
    return {**findings, "ablation": ablation, "verdict": write_verdict(evidence)}


def about_stability(clusters: Sequence[Cluster]) -> list[str]:
    clusters = [cluster for cluster in clusters if cluster["size"]]
    if not (unstable := [c for c in clusters if c["stability"] < UNSTABLE]):
        return []
    return [
        f"{_named(unstable, clusters).capitalize()} {_verb(unstable, 'is', 'are')} unstable: the "
        f"stability in refits of 70% of the samples is below {UNSTABLE}. Do not rely on "
        f"{_verb(unstable, 'it', 'them')}."
    ]


def _on_clusters(clusters: list[Cluster]) -> str:
    groups = (
        ([c for c in clusters if c["stability"] >= HOLDS], "comes back", "come back"),
        (
            [c for c in clusters if UNSTABLE <= c["stability"] < HOLDS],
            "comes back in part",
            "come back in part",
        ),
        ([c for c in clusters if c["stability"] < UNSTABLE], "falls apart", "fall apart"),
    )
    parts = [f"{_named(own, clusters)} {_verb(own, *verbs)}" for own, *verbs in groups if own]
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
    if followed := [a for a in evidence["associations"] if is_followed(a)]:
        steps.append(f"ask whether {followed[0]['annotation']!r}, which they follow, is technical")
    if len(evidence["contributions"]) > 1 and not evidence["ablation"]:
        steps.append("run the ablation to learn which views you need")
    return f"Next, {'; '.join(steps) or 'read the markers to name the clusters'}."


def is_followed(association: Association) -> bool:
    return association["strength"] > 0.5 and association["p_value"] < 1e-3


def _named(some: Sequence[Cluster], everything: Sequence[Cluster]) -> str:
    if len(some) == len(everything) > 1:
        return "both clusters" if len(some) == 2 else f"all {len(some)} clusters"
    if len(some) > _MOST_LISTED:
        return f"{len(some)} of the {len(everything)} clusters"
    return f"{_verb(some, 'cluster', 'clusters')} {_listed([str(c['cluster']) for c in some])}"


def _verb(some: Sequence[Cluster], one: str, several: str) -> str:
    return one if len(some) == 1 else several


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
