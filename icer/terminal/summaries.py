"""What the commands print about a fit and an evaluation."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from icer.terminal.printable import aligned, printable
from icer_core.evidence.verdict import FEWEST_JUDGED, UNSTABLE, is_followed
from icer_core.reports.clusters import Ablation, Cluster, Comparison, cluster_title
from icer_core.reports.counts import Resolution
from icer_core.reports.edits import Step, last_change
from icer_core.reports.features import Signature
from icer_core.reports.findings import Findings
from icer_core.reports.survival import Survival, log_rank_text

_MARKERS_SHOWN, _ANNOTATIONS_SHOWN, _CONCENTRATED_SHOWN, _WIDTH = 3, 5, 10, 88
_BULKY = (
    "format_version",
    "history",
    "markers",
    "scatter",
    "heat_map",
    "consensus",
    "name",
    "manifest",
)

# A table's headings, each with the format that makes its cell from a record
_CLUSTERS = {
    "cluster": "{title:.40}",
    "size": "{size:,}",
    "stability": "{stability}",
    "confidence": "{confidence}",
    "strongest markers": "{markers}",
}
_APPLIED_CLUSTERS = {
    "cluster": "{title:.40}",
    "size": "{size:,}",
    "in-group": "{in_group}",
    "reproduces": "{reproduces}",
    "confidence": "{confidence}",
    "strongest markers": "{markers}",
}
_VIEWS = {
    "view": "{name}",
    "observed": "{observed_fraction:.0%}",
    "share": "{share:.3f}",
    "interval": "{interval[0]:.3f} to {interval[1]:.3f}",
}
_ABLATION = {
    "without": "{view}",
    "changed": "{changed}",
    "by chance": "{changed_by_chance}",
    "unlabelled": "{unlabelled}",
}
_ALTERNATIVES = {
    "alternative": "{number}",
    "score": "{score:+.2f}",
    "ARI": "{agreement:.2f}",
    "shares": "{shares}",
}
_SURVIVAL = {
    "cluster": "{title:.40}",
    "samples": "{n_samples:,}",
    "events": "{n_events:,}",
    "median": "{median}",
    "hazard ratio (95% interval)": "{ratio}",
}
_RESOLUTIONS = {
    "K": "{n_clusters}",
    "mean stability": "{mean:.2f}",
    "lowest": "{lowest:.2f}",
    "unstable": "{n_unstable}",
    "sizes": "{sizes}",
}
_PANELS = {
    "features": "{n_features}",
    "same label": "{accuracy:.1%}",
    "95% interval": "{low:.1%} to {high:.1%}",
    "balanced": "{balanced_accuracy:.1%}",
}
_STRENGTHS = {"annotation": "{annotation:.40}", "strength": "{strength:.2f}", "p": "{p_value:.2g}"}
_CONCENTRATED = {
    "cluster": "{title:.40}",
    "comes from": "{source:.60}",
    "its samples": "{fraction:.0%}",
    "the others": "{others_fraction:.0%}",
}
_SCORES = {"acc": "ACC", "nmi": "NMI", "ari": "ARI", "imbalance": "I_psi"}
OUTDATED_SURVIVAL = (
    "An earlier release stored this survival, and it may mislead: it tests clusters of under 10 "
    "samples, or nobody in it is censored, as when only the dead have a time. Run icer survival "
    "with --time and --event."
)

Info = Mapping[str, Any]


def summary_json(findings: Findings) -> dict[str, Any]:
    return {key: value for key, value in findings.items() if key not in _BULKY}


def summary_text(findings: Findings) -> str:
    n_samples, n_clusters = findings["dataset"]["n_samples"], findings["n_clusters"]
    lines = [f"{n_samples:,} samples in {n_clusters} clusters"]
    if findings["candidates"] and not last_change(findings["edits"]):
        lines[0] += ", chosen by auto"
    if n_dropped := findings["n_dropped"]:
        lines[0] += f", with {n_dropped:,} dropped"
    lines += step_lines(findings["edits"])
    if batch := findings["batch_from"]:
        lines.append(f"Corrected for the batches in {batch!r:.80}")
    if covariates := findings["covariates_from"]:
        lines.append(f"Corrected for the covariates in {covariates!r:.80}")
    if "batch" in findings["needs_new_fit"]:
        lines.append("An earlier release did so unasked. If the files are conditions, fit again.")
    if known := findings["n_known"]:
        lines.append(f"Guided by {known:,} known labels")
    choice, names = findings["count_choice"], findings["cluster_names"]
    for paragraph in filter(None, [findings["verdict"], choice and choice["reason"]]):
        lines += ["", *textwrap.wrap(printable(paragraph), _WIDTH)]
    clusters = [_cluster_record(findings, cluster) for cluster in findings["clusters"]]
    if findings["reproduction"]:
        lines += ["", *_table(_APPLIED_CLUSTERS, clusters, "<>>>><")]
    else:
        lines += ["", *_table(_CLUSTERS, clusters, "<>>><")]
    if "stability" in findings["needs_new_fit"]:
        lines.append("The stability is too high, as these refits were told the known labels.")
    lines += ["", *_table(_VIEWS, findings["contributions"])]
    recipes = {view["name"]: view["recipe"] for view in findings["contributions"]}
    if prepared := [f"{name}: {recipe['words']}" for name, recipe in recipes.items() if recipe]:
        lines += ["", *prepared]
    if ablation := findings["ablation"]:
        lines += ["", *ablation_text(ablation).splitlines()]
    if alternatives := findings["alternatives"]:
        shown = [{**a, "shares": " ".join(f"{x:.2f}" for x in a["shares"])} for a in alternatives]
        lines += ["", *_table(_ALTERNATIVES, shown)]
    if annotations := findings["associations"][:_ANNOTATIONS_SHOWN]:
        lines += ["", *_table(_STRENGTHS, annotations)]
    if concentrated := _concentrated(findings):
        lines += ["", *_table(_CONCENTRATED, concentrated, "<<>>")]
    if survival := findings["survival"]:
        lines += ["", *survival_text(survival, names).splitlines()]
    if "survival" in findings["needs_new_fit"]:
        lines += textwrap.wrap(OUTDATED_SURVIVAL, _WIDTH)
    lines += ["", f"I_psi: {findings['imbalance']:.3f}", *score_lines(findings)]
    return _joined(lines)


def survival_text(survival: Survival, names: Sequence[str | None] | None) -> str:
    ratios: dict[int | None, str] = {survival["reference"]: "reference"}
    for r in survival["hazard_ratios"]:
        if r["too_few"]:
            ratios[r["cluster"]] = "too few to judge"
        elif r["hazard_ratio"] is not None:
            ratios[r["cluster"]] = "{hazard_ratio:.3g} ({low:.3g} to {high:.3g})".format_map(r)
    records = [
        {
            **curve,
            "title": cluster_title(curve["cluster"], names),
            "median": "not reached" if curve["median"] is None else f"{curve['median']:,.6g}",
            "ratio": ratios.get(curve["cluster"], "-"),
        }
        for curve in survival["curves"]
    ]
    columns, p_value = survival["columns"], survival["p_value"]
    test = "no test" if p_value is None else log_rank_text(p_value)
    lines = [f"Survival by {columns['time']!r:.40} and {columns['event']!r:.40}: {test}"]
    lines += _table(_SURVIVAL, records)
    adjusted = f"The hazard ratios are adjusted for {', '.join(map(repr, columns['covariates']))}."
    notes = [adjusted, *survival["notes"]] if columns["covariates"] else survival["notes"]
    for note in notes:
        lines += textwrap.wrap(printable(note), _WIDTH)
    return _joined(lines)


def ablation_text(ablation: Iterable[Ablation]) -> str:
    def percent(value: object) -> object:
        return f"{value:.0%}" if isinstance(value, float) else value or "-"

    records = ({key: percent(value) for key, value in view.items()} for view in ablation)
    return _joined(_table(_ABLATION, records))


def resolutions_text(tree: Iterable[Resolution]) -> str:
    records = [
        {
            "n_clusters": row["n_clusters"],
            "mean": fmean(row["stabilities"]),
            "lowest": min(row["stabilities"]),
            "n_unstable": sum(stability < UNSTABLE for stability in row["stabilities"]),
            "sizes": textwrap.shorten(" ".join(map(str, row["sizes"])), 50, placeholder=" ..."),
        }
        for row in tree
    ]
    return _joined(_table(_RESOLUTIONS, records, ">>>><"))


def signature_text(signature: Signature) -> str:
    paragraphs = [
        f"A panel of {len(signature['features'])} features of {signature['view']!r:.80}: "
        + ", ".join(signature["features"]),
        f"{signature['classifier']} Always naming the largest cluster gives the same label for "
        f"{signature['baseline']:.1%} of the {signature['n_samples']:,} samples.",
    ]
    lines = [line for text in paragraphs for line in (*textwrap.wrap(printable(text), _WIDTH), "")]
    return _joined([*lines, *_table(_PANELS, signature["sizes"], ">")])


def comparison_text(found: Comparison) -> str:
    table = found["cross_table"]
    rows = [["", *map(str, range(len(table[0])))]]
    rows += [[str(k), *(f"{n:,}" for n in counts)] for k, counts in enumerate(table)]
    return _joined(
        [
            f"{found['n_samples']:,} samples in both, ARI {found['agreement']:.3f}, "
            f"{found['changed']:.0%} in another cluster",
            "",
            "The first fit's clusters are the rows.",
            *aligned(rows, "<"),
        ]
    )


def _table(columns: dict[str, str], records: Iterable[Info], sides: str = "<") -> Iterator[str]:
    rows = ([cell.format_map(record) for cell in columns.values()] for record in records)
    return aligned([[*columns], *rows], sides)


def step_lines(edits: Iterable[Step]) -> list[str]:
    return [f"Edit {number}: {step['words']}" for number, step in enumerate(edits, 1)]


def _cluster_record(findings: Findings, cluster: Cluster) -> Info:
    judged = cluster["size"] >= FEWEST_JUDGED
    if findings["reproduction"]:
        found = findings["reproduction"][cluster["cluster"]]
        proportion = found["in_group_proportion"]
        evidence = {
            "in_group": "-" if proportion is None else f"{proportion:.2f}",
            "reproduces": {True: "yes", False: "no", None: "not tested"}[found["reproduces"]],
        }
    else:
        evidence = {"stability": f"{cluster['stability']:.2f}" if judged else "too few to judge"}
    return {
        **evidence,
        "title": cluster_title(cluster["cluster"], findings["cluster_names"]),
        "size": cluster["size"],
        "confidence": f"{cluster['confidence']:.2f}" if judged else "-",
        "markers": _markers(findings, cluster["cluster"]),
    }


def _concentrated(findings: Findings) -> list[Info]:
    """The clusters that come from one part of an annotation whose strength does not show it."""
    records: list[Info] = [
        {
            **found,
            "title": cluster_title(found["cluster"], findings["cluster_names"]),
            "source": f"{association['annotation']:.30}: {', '.join(found['levels'])}",
        }
        for association in findings["associations"]
        if association["annotation"] != findings["known_labels_from"]
        and not is_followed(association)
        for found in association["concentrated"]
    ]
    return records[:_CONCENTRATED_SHOWN]


def _markers(findings: Findings, cluster: int) -> str:
    own = [marker for marker in findings["markers"] if marker["cluster"] == cluster]
    strongest = sorted(own, key=lambda marker: -abs(marker["effect"]))[:_MARKERS_SHOWN]
    return ", ".join(f"{m['view']:.20}/{m['feature']:.30} {m['effect']:+.1f}" for m in strongest)


def score_lines(fit: Info) -> Iterator[str]:
    if scores := fit["scores"]:
        figures = ", ".join(f"{name.upper()} {value:.3f}" for name, value in scores.items())
        which = " of the samples with no known label" * bool(
            fit["options"].get("known_labels_from")
        )
        yield f"Against the true labels{which}: {figures}"


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(printable(line).rstrip() for line in lines)


def score_table(results: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """A line of mean ± standard deviation for each rate, as soon as that rate is done."""
    for i, result in enumerate(results):
        if i == 0:
            yield _score_line("rate", _SCORES.values())
        cells = (f"{result['mean'][key]:.4f} ± {result['std'][key]:.4f}" for key in _SCORES)
        yield _score_line(f"{result['rate']:g}", cells)


def _score_line(rate: str, cells: Iterable[str]) -> str:
    return f"{rate:<6}" + "".join(f"{cell:>18}" for cell in cells)
