"""What a fit's evidence comes to, in a few plain sentences. The gateway imports this too.

Each sentence gives the figures that decided it, and is decided on those figures as they are shown.
"""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from statistics import fmean

from icer_core.reports.annotations import Association
from icer_core.reports.clusters import Ablation, AlternativeSummary, Cluster, cluster_title
from icer_core.reports.cohorts import ALONE, NOT_APART, OTHER_PROFILE, TOO_FEW
from icer_core.reports.counts import against_noise
from icer_core.reports.edits import last_change
from icer_core.reports.findings import Findings
from icer_core.reports.views import ConfoundedBatch, ViewContribution

HOLDS, UNSTABLE = 0.75, 0.6  # Hennig's bars for a mean Jaccard index
FEWEST_JUDGED = 5  # a few stray samples stay together in every refit, and are no cluster for that
_CLOSE_SCORE = 0.15
_NEEDED_PERCENT = 10  # of the samples, whose label must change or be lost for a view to be needed
_MOST_LISTED, _MOST_NAMED = 8, 3  # clusters; and batches or annotations
_OUTCOMES = {  # by the note of a cluster's reproduction: of one cluster, and of several
    None: ("reproduces", "reproduce"),
    NOT_APART: (
        "does not reproduce, as it is not clearly apart from its nearest cluster",
        "do not reproduce, as they are not clearly apart from their nearest clusters",
    ),
    OTHER_PROFILE: (
        "does not reproduce, as its samples do not clearly have the model's profile",
        "do not reproduce, as their samples do not clearly have the model's profiles",
    ),
    ALONE: ("cannot be tested, as no other has enough samples to compare it with",) * 2,
    TOO_FEW: (
        f"has under {FEWEST_JUDGED} samples here: too few to test",
        f"have under {FEWEST_JUDGED} samples each here: too few to test",
    ),
}

Names = list[str | None] | None


def write_verdict(evidence: Findings) -> str:
    if evidence["reproduction"]:
        sentences = [*_on_reproduction(evidence), _on_unlabelled(evidence), _on_dropped(evidence)]
        return " ".join(filter(None, sentences))
    sentences = about_confounded(evidence["confounded_batches"])
    if evidence["structure"]:
        sentences += [_on_clusters(evidence), _on_small(evidence), _on_unlabelled(evidence)]
        sentences += [_on_dropped(evidence), _on_views(evidence), _next_steps(evidence)]
    else:
        sentences += [_on_noise(evidence), _on_unlabelled(evidence), _on_dropped(evidence)]
    return " ".join(filter(None, sentences))


def with_ablation(findings: Findings, ablation: list[Ablation]) -> Findings:
    joined: Findings = {**findings, "ablation": ablation}
    return {**joined, "verdict": write_verdict(joined)}


def about_stability(clusters: Sequence[Cluster], names: Names = None) -> list[str]:
    """Warnings on the clusters that are unstable, and on those that are too small to tell."""
    messages = []
    if unstable := _unstable(clusters):
        messages.append(
            f"{_capital(_named(unstable, clusters, names))} {_verb(unstable, 'is', 'are')} "
            f"unstable: the stability in refits of 70% of the samples is below {UNSTABLE}. Do not "
            f"rely on {_verb(unstable, 'it', 'them')}."
        )
    if small := _small(clusters):
        messages.append(
            f"{_too_few(small, clusters, names)} A stability means nothing for so few, so check "
            "whether they are outliers."
        )
    return messages


def about_confounded(batches: Sequence[ConfoundedBatch]) -> list[str]:
    """A warning for each batch column or covariate."""
    columns: dict[str, list[ConfoundedBatch]] = {}
    for batch in batches:
        columns.setdefault(batch["column"], []).append(batch)
    return [
        _on_covariate(own) if own[0]["covariate"] else _on_batches(own) for own in columns.values()
    ]


def _on_covariate(parts: Sequence[ConfoundedBatch]) -> str:
    return (
        f"Removing the effect of {parts[0]['column']!r:.80} may have removed classes: it moved the "
        f"samples with {' and with '.join(part['batch'] for part in parts)} values by "
        f"{max(part['shift'] for part in parts):.1f} standard deviations, and those hold no clear "
        "groups by which to tell its effect from a class. If kinds of sample may differ in it, "
        "compare with a fit that does not remove it."
    )


def _on_batches(batches: Sequence[ConfoundedBatch]) -> str:
    column = batches[0]["column"]
    names = [f"{batch['batch']!r:.60}" for batch in batches[:_MOST_NAMED]]
    if len(batches) > _MOST_NAMED:
        names.append(f"{len(batches) - _MOST_NAMED} more")
    shifts = _span([f"{shift:.1f}" for shift in sorted(batch["shift"] for batch in batches)])
    return (
        f"Removing the batch effect of {column!r:.80} may have removed classes: it moved "
        f"{_verb(batches, 'batch', 'batches')} {_listed(names)} by {shifts} standard deviations, "
        f"and {_verb(batches, 'that batch holds', 'those batches hold')} no clear groups by which "
        "to tell a batch effect from a class. If the batches may hold different kinds of sample, "
        "compare with a fit that removes no batch."
    )


def is_followed(association: Association) -> bool:
    return association["strength"] > 0.5 and association["p_value"] < 1e-3


def low_mean_stability(clusters: Sequence[Cluster]) -> float | None:
    """The mean stability of the clusters that can be judged, if that is unstable."""
    if not (judged := _judged(clusters)):
        return None
    mean = _shown(fmean(map(_stability, judged)))
    return mean if mean < UNSTABLE else None


def _on_noise(evidence: Findings) -> str:
    if check := evidence["noise_check"]:
        why = f"the best clusters have {against_noise(check)}, and chance could give that"
    elif (mean := low_mean_stability(evidence["clusters"])) is not None:
        why = f"the clusters have a mean stability of {_fixed(mean)}, which is below {UNSTABLE}"
    else:  # findings of format 2 lack the figures
        why = "the fit found its clusters no clearer than those of noise"
    if evidence["confounded_batches"]:
        return f"There is nothing to find in what is left: {why}. Do not interpret the labels."
    return (
        f"There is nothing to find: {why}. Do not interpret the labels. Check that the views hold "
        "the same samples and the features that you meant."
    )


def _on_clusters(evidence: Findings) -> str:
    if "stability" in evidence["needs_new_fit"]:
        return (
            "The refits of the release that made this fit were told the known labels, so it takes "
            "a new fit to say which clusters hold."
        )
    clusters, parts = evidence["clusters"], []
    for low, high, one, several in (
        (HOLDS, float("inf"), "comes back", "come back"),
        (UNSTABLE, HOLDS, "comes back in part", "come back in part"),
        (0, UNSTABLE, "falls apart", "fall apart"),
    ):
        if own := [c for c in _judged(clusters) if low <= _shown(_stability(c)) < high]:
            figures = _span([_fixed(x) for x in sorted(map(_stability, own))])
            named = _named(own, clusters, evidence["cluster_names"])
            parts.append(f"{named} {_verb(own, one, several)} (stability {figures})")
    return f"When 70% of the samples are clustered again, {'; '.join(parts)}." if parts else ""


def _on_reproduction(evidence: Findings) -> list[str]:
    clusters, n_samples = evidence["clusters"], evidence["dataset"]["n_samples"]
    sentences = [
        f"The model was applied to {n_samples:,} {'sample' if n_samples == 1 else 'samples'}, with "
        "no training."
    ]
    for note, (one, several) in _OUTCOMES.items():
        if not (rows := [row for row in evidence["reproduction"] if row["note"] == note]):
            continue
        titles = [cluster_title(row["cluster"], evidence["cluster_names"]) for row in rows]
        named = f"{_verb(rows, 'Cluster', 'Clusters')} {_listed(titles)}"
        if len(rows) > _MOST_LISTED:
            named = f"{len(rows)} of the {len(clusters)} clusters"
        figures = ""
        if q_values := sorted(row["q_value"] for row in rows if row["q_value"] is not None):
            proportions = sorted(row["in_group_proportion"] or 0 for row in rows)
            figures = (
                f" (in-group proportion {_span([*map(_fixed, proportions)])}, "
                f"q = {_span([f'{q:.2g}' for q in q_values])})"
            )
        sentences.append(f"{named} {_verb(rows, one, several)}{figures}.")
    return sentences


def _on_small(evidence: Findings) -> str:
    small = _small(evidence["clusters"])
    return _too_few(small, evidence["clusters"], evidence["cluster_names"]) if small else ""


def _too_few(small: Sequence[Cluster], clusters: Sequence[Cluster], names: Names) -> str:
    sizes = _span([str(size) for size in sorted(cluster["size"] for cluster in small)])
    return (
        f"{_capital(_named(small, clusters, names))} {_verb(small, 'has', 'have')} {sizes} "
        f"{'sample' if sizes == '1' else 'samples'}{_verb(small, '', ' each')}: too few to judge."
    )


def _on_unlabelled(evidence: Findings) -> str:
    n_samples = evidence["dataset"]["n_samples"]
    n_labelled = sum(cluster["size"] for cluster in evidence["clusters"])
    if not (n := n_samples - n_labelled - evidence["n_dropped"]):
        return ""
    return (
        f"This leaves out {n:,} of the {n_samples:,} samples, which "
        f"{'has' if n == 1 else 'have'} no view that the fit uses, and so the label -1."
    )


def _on_dropped(evidence: Findings) -> str:
    if not (n := evidence["n_dropped"]):
        return ""
    return (
        f"An edit dropped {n:,} of the {evidence['dataset']['n_samples']:,} samples, which "
        f"{'has' if n == 1 else 'have'} the label -1."
    )


def _on_views(evidence: Findings) -> str:
    views = _weighted_views(evidence)
    if len(evidence["contributions"]) == 1:
        return ""
    if len(views) == 1:
        name = views[0]["name"]
        return f"The clusters depend on {name!r} alone, as no other view has a weight above 0."
    names, was_told = {view["name"] for view in views}, "stability" in evidence["needs_new_fit"]
    ablation = [view for view in evidence["ablation"] if view["view"] in names]
    if sentences := _on_ablation(ablation, was_told):
        return sentences
    most = max(_percent(view["share"]) for view in views)
    top = [repr(view["name"]) for view in views if _percent(view["share"]) == most]
    return (
        f"{_verb(top, 'View', 'Views')} {_listed(top)} {_verb(top, 'has', 'have')} the largest "
        f"share in the clusters, {most}%{_verb(top, '', ' each')}."
    )


def _on_ablation(ablation: list[Ablation], was_told: bool) -> str:
    """A view is needed if labels change without it, or if samples have nothing else.

    An ablation that perhaps ``was_told`` the known labels cannot show that no view is needed.
    """
    changes = [
        (view["view"], _percent(view["changed"]), _percent(view["changed_by_chance"]))
        for view in ablation
        if view["changed"] is not None and view["changed_by_chance"] is not None
    ]
    changes.sort(key=lambda change: change[2] - change[1])
    needed = [change for change in changes if change[1] - change[2] >= _NEEDED_PERCENT]
    alone = [view for view in ablation if _percent(view["unlabelled"]) >= _NEEDED_PERCENT]
    whom = "the samples"
    if any(view["unlabelled"] for view in ablation):
        whom += " that have another view"
    figures = "; ".join(
        f"without {name!r}, {changed}% of {whom} change cluster, where another seed changes "
        f"{by_chance}%"
        for name, changed, by_chance in needed[:_MOST_NAMED] or changes[:1]
    )
    sentences = []
    if needed:
        names = _listed([repr(name) for name, _, _ in needed])
        sentences.append(f"The clusters depend on {names}: {figures}.")
    if alone:
        parts = [f"{_percent(view['unlabelled'])}% have only {view['view']!r}" for view in alone]
        sentences.append(f"Some samples need one view for any label at all: {_listed(parts)}.")
    if changes and not needed and not was_told:
        start = "The clusters depend on no single view"
        if alone or len(changes) < len(ablation):
            start = "Where a refit could test it, the loss of a view changes few labels"
        sentences.append(
            f"{start}, as none exceeds chance by {_NEEDED_PERCENT} points. At most, {figures}."
        )
    return " ".join(sentences)


def _next_steps(evidence: Findings) -> str:
    steps, clusters = [], evidence["clusters"]
    if len(clusters) > 2 and (_unstable(clusters) or _small(clusters)):
        edited = last_change(evidence["edits"])
        steps.append("merge or drop the clusters in doubt" if edited else "try fewer clusters")
    if evidence["count_choice"] and (other := evidence["count_choice"]["other"]):
        numbers = " or ".join(map(str, other))
        steps.append(f"try {numbers} clusters, which the choice of their number also calls sound")
    if alternatives := evidence["alternatives"]:
        steps += _on_alternative(max(alternatives, key=lambda alternative: alternative["score"]))
    steps += _on_annotations(evidence)
    if len(_weighted_views(evidence)) > 1 and not evidence["ablation"]:
        steps.append("run the ablation to learn which views you need")
    if not steps and not all(evidence["cluster_names"] or [None]):
        steps.append("read the markers to name the clusters")
    return f"Next, {'; '.join(steps)}." if steps else ""


def _on_alternative(best: AlternativeSummary) -> list[str]:
    if (score := _shown(best["score"])) <= -_CLOSE_SCORE:
        return []
    name = f"alternative {best['number']}" if best["number"] else "the main answer"
    how = "better" if score >= _CLOSE_SCORE else "about as well"
    return [f"look at {name}, which the data supports {how} (score {score:+.2f})"]


def _on_annotations(evidence: Findings) -> list[str]:
    """What was corrected for comes first, and then the strongest."""
    steps, corrected, clusters = [], evidence["corrected_for"], evidence["clusters"]
    for association in sorted(
        evidence["associations"], key=lambda a: a["annotation"] not in corrected
    ):
        name, strength = association["annotation"], _fixed(association["strength"])
        if name == evidence["known_labels_from"]:
            continue
        if is_followed(association) and name in corrected:
            steps.append(
                f"ask why they still follow {name!r} (strength {strength}), which was corrected for"
            )
        elif is_followed(association):
            steps.append(
                f"ask whether {name!r}, which they follow (strength {strength}), is technical"
            )
        elif found := association["concentrated"]:
            own = [c for c in clusters if c["cluster"] in {x["cluster"] for x in found}]
            parts = _span([f"{_percent(x)}%" for x in sorted(x["fraction"] for x in found)])
            steps.append(
                f"ask why {parts} of {_named(own, clusters, evidence['cluster_names'])} comes from "
                f"one part of {name!r}"
            )
    return steps[:_MOST_NAMED]


def _weighted_views(evidence: Findings) -> list[ViewContribution]:
    weights = evidence["options"]["view_weights"]
    return [view for view in evidence["contributions"] if weights.get(view["name"]) != 0]


def _judged(clusters: Sequence[Cluster]) -> list[Cluster]:
    return [c for c in clusters if c["size"] >= FEWEST_JUDGED and c["stability"] is not None]


def _stability(cluster: Cluster) -> float:
    assert cluster["stability"] is not None, "only clusters that are judged get here"
    return cluster["stability"]


def _small(clusters: Sequence[Cluster]) -> list[Cluster]:
    return [cluster for cluster in clusters if 0 < cluster["size"] < FEWEST_JUDGED]


def _unstable(clusters: Sequence[Cluster]) -> list[Cluster]:
    return [cluster for cluster in _judged(clusters) if _shown(_stability(cluster)) < UNSTABLE]


def _named(some: Sequence[Cluster], clusters: Sequence[Cluster], names: Names) -> str:
    n_clusters = sum(cluster["size"] > 0 for cluster in clusters)
    if len(some) == n_clusters > 1:
        return "both clusters" if len(some) == 2 else f"all {len(some)} clusters"
    if len(some) > _MOST_LISTED:
        return f"{len(some)} of the {n_clusters} clusters"
    titles = [cluster_title(cluster["cluster"], names) for cluster in some]
    return f"{_verb(some, 'cluster', 'clusters')} {_listed(titles)}"


def _shown(value: float, digits: int = 2) -> float:
    """Rounded as the report's tables do, with a half going up."""
    return float(Decimal(value).quantize(Decimal(10) ** -digits, ROUND_HALF_UP))


def _fixed(value: float) -> str:
    return f"{_shown(value):.2f}"


def _percent(fraction: float) -> int:
    return int(_shown(100 * fraction, 0))


def _span(figures: list[str]) -> str:
    """From the first to the last."""
    return figures[0] if figures[0] == figures[-1] else f"{figures[0]} to {figures[-1]}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _verb(some: Sequence[object], one: str, several: str) -> str:
    return one if len(some) == 1 else several


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
