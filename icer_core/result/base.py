"""The questions that every result answers. This needs no torch, so that the client can use it.

Most answers are a part of the findings, or are drawn from them, and so are written here once. What
needs the model or the samples is left to ``MemoryResult``, ``FolderResult`` and ``icer.Job``.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from icer_core.errors import InputError, warn_each
from icer_core.evidence.comparison import Labelling, compare_labels
from icer_core.export import declarations as declared
from icer_core.export.annotated import Placed, annotate, check_annotatable
from icer_core.export.figures import FigureName, draw_figure, names_feature
from icer_core.export.frames import characteristics_frame, table_frame
from icer_core.export.outputs import AnyPath, save_figure
from icer_core.export.report import render_report
from icer_core.reports.clusters import Comparison
from icer_core.reports.edits import Edit
from icer_core.reports.features import PANEL_SIZE, Signature
from icer_core.reports.figures import FeatureOnMap
from icer_core.reports.findings import Findings
from icer_core.reports.manifest import Manifest
from icer_core.reports.survival import Survival

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Time = str | Sequence[str] | None


class Result(ABC):
    """Methods that take ``data`` take any of the result's views, in the forms that a fit does, and
    for files also reading options. ``info`` is what a service says of it, if one holds it.
    """

    info: Mapping[str, Any] = {}
    _depth = 0  # the calls between the user's and a method of this, for its warnings

    @abstractmethod
    def labels(self) -> pd.DataFrame:
        """Each sample's ``label`` and ``confidence``, by sample ID.

        Clusters with names add the column ``name``, and an edit that drops some adds ``dropped``.
        """

    @abstractmethod
    def findings(self) -> Findings:
        """All that the report shows, as plain dicts and lists."""

    @abstractmethod
    def alternatives(self) -> list[dict[str, Any]]:
        """Other clusterings, as in ``ICER.alternatives_``, with ``labels`` by sample ID."""

    @abstractmethod
    def resolutions(self) -> pd.DataFrame:
        """Each sample's label in a column for each K that ``"auto"`` tried. A given K has none."""

    @abstractmethod
    def edit_by(self, edit: Edit) -> "Result":
        """As ``edit``, for one that has been parsed."""

    @abstractmethod
    def save_model(self, path: AnyPath) -> None:
        """Write the file that ``ICER.load`` and ``icer predict`` take."""

    @abstractmethod
    def save_annotated(
        self, path: AnyPath, data: Any = None, *, key: str = "icer", **reading: Any
    ) -> None:
        """Write an .h5ad or .h5mu file with the samples' answers.

        ``data`` is your AnnData or MuData, or their files, which are copied whole.
        """

    @abstractmethod
    def analyse(self, analysis: str, **question: Any) -> Any:
        """Answer a question that takes the samples, and perhaps refits.

        The ablation and a signature come as JSON holds them, and the differential table as a data
        frame with its notes.
        """

    @abstractmethod
    def ask(
        self,
        answer: declared.SampleAnswer,
        data: Any = None,
        mask: Any = None,
        reading: Mapping[str, Any] = {},
        view: str | None = None,
    ) -> Any:
        """A declared answer about the samples in ``data``, or else about the result's own."""

    @abstractmethod
    def feature_on_map(self, name: str) -> FeatureOnMap:
        """The values of FEATURE or VIEW:FEATURE, for the samples of the findings' ``scatter``."""

    @abstractmethod
    def _survival(
        self,
        time: str | list[str] | None,
        event: str | None,
        covariates: list[str],
        reference: int | None,
    ) -> Survival: ...

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Only a job can be unfinished."""
        return self

    def edit(
        self,
        *,
        resolution: int | None = None,
        alternative: int | None = None,
        merge: Sequence[Sequence[int]] | None = None,
        split: Mapping[int, int | str] | None = None,
        drop: Sequence[int] | None = None,
        names: Mapping[int, str | None] | None = None,
    ) -> "Result":
        """A new result with these changes, as from ``ICER.edit``. This one stays as it is."""
        changes = {"merge": merge, "split": split, "drop": drop, "names": names}
        return self.edit_by(
            Edit.parse({"resolution": resolution, "alternative": alternative, **changes})
        )

    def cluster_names(self) -> list[str | None] | None:
        return self._parts()["cluster_names"]

    # Tables

    def records(self, table: declared.Table) -> tuple[list[Any], declared.Names]:
        """A declared table as JSON holds it, with the clusters' names."""
        found = self._parts()
        return found[table.name], found["cluster_names"]

    def contributions(self) -> pd.DataFrame:
        """Each view's Shapley value and its share, with the share's interval, by view."""
        return self._table(declared.CONTRIBUTIONS)

    def clusters(self) -> pd.DataFrame:
        """Each cluster's ``size``, ``stability`` and mean ``confidence``."""
        return self._table(declared.CLUSTERS)

    def candidates(self) -> pd.DataFrame:
        """The evidence for each number of clusters that ``"auto"`` considered."""
        return self._table(declared.CANDIDATES)

    def markers(self) -> pd.DataFrame:
        """The features that set each cluster apart in each view, with their effect sizes."""
        return self._table(declared.MARKERS)

    def associations(self) -> pd.DataFrame:
        """How strongly the clusters follow each annotation."""
        return self._table(declared.ASSOCIATIONS)

    def characteristics(self) -> pd.DataFrame:
        """Each annotation by cluster, as a paper prints it, with the number missing and a test."""
        found = self._parts()
        return characteristics_frame(found["associations"], found["cluster_names"])

    def imputation_errors(self) -> pd.DataFrame:
        """The error of ``impute`` on held-out rows, beside the mean's and the neighbours'."""
        return self._table(declared.IMPUTATION_ERRORS)

    def reproduction(self) -> pd.DataFrame:
        """For a result of ``apply``, whether each cluster is found again among its samples."""
        return self._table(declared.REPRODUCTION)

    def manifest(self) -> Manifest:
        """All that it takes to repeat the run, with a paragraph of ``methods``."""
        return self._parts()["manifest"]

    def ablation(self) -> pd.DataFrame:
        """By view, the fraction of the samples that change cluster in a refit without it.

        The first call makes those refits, which takes about as long as a fit for each view.
        """
        return table_frame(declared.ABLATION, self.analyse("ablation"))

    def differential(self, cluster: int | None = None, against: int | None = None) -> pd.DataFrame:
        """Every feature, for each cluster or one ``cluster``, beside the rest or one ``against``.

        A view's p-values take a refit without it. Where there is none, ``attrs["notes"]`` says why.
        """
        table, notes = self.analyse("differential", cluster=cluster, against=against)
        warn_each(notes, depth=self._depth)
        if names := self.cluster_names():
            table = table.assign(**{declared.NAME: table["cluster"].map(dict(enumerate(names)))})
        table.attrs["notes"] = notes
        return table

    def signature(self, view: str | None = None, n_features: int = PANEL_SIZE) -> Signature:
        """A small panel of one view's features, and how often it gives a held-out sample's label.

        By default the view is the one with the largest share.
        """
        found = self.analyse("signature", view=view, n_features=n_features)
        warn_each(found["notes"], depth=self._depth)
        return found

    # Judging the clusters

    def verdict(self) -> str:
        """Which clusters hold, which view they depend on and what to check next."""
        if (verdict := self._parts()["verdict"]) is None:
            raise InputError("A verdict needs a new fit, since ICER 0.1 made this one.")
        return verdict

    def compare(self, other: "Result") -> Comparison:
        """The labels beside those of another result, on the samples that both have."""
        return compare_labels(self.labelling(), other.labelling())

    def labelling(self) -> Labelling:
        labels = self.labels()["label"]
        return Labelling([*map(str, labels.index)], labels.to_numpy(), self._parts()["n_clusters"])

    def survival(
        self,
        time: Time = None,
        event: str | None = None,
        covariates: str | Sequence[str] = (),
        *,
        reference: int | None = None,
    ) -> Survival:
        """The log-rank test, the curves and the hazard ratios, as from ``ICER.survival``.

        The arguments name annotations of the samples. They default to the fit's options.
        ``time`` may be a pair: the time of the event, and that of the last follow-up.
        """
        times: Any = list(time) if isinstance(time, list | tuple) else time
        each_time = times if isinstance(times, list) else [times]
        named = [covariates] if isinstance(covariates, str) else [*covariates]
        if not all(isinstance(name, str | None) for name in (*each_time, event, *named)):
            raise InputError("Give the names of the job's annotations, and not their values.")
        return self._survival(times, event, named, reference)

    # Answers about samples

    def predict(
        self, data: Any, *, mask: Any = None, signature: Signature | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Each new sample's ``label`` and ``confidence``, by sample ID.

        With a ``signature``, its own classifier answers from the features of its panel alone.
        """
        if signature is None:
            return self.ask(declared.PREDICTION, data, mask, reading)
        from icer_core.result.signatures import predict_by_signature  # the readers load slowly

        return predict_by_signature(signature, data, mask, reading, self.cluster_names())

    def outliers(self, data: Any = None, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """Whether each training sample, or each of these new ones, lies outside every cluster."""
        return self.ask(declared.OUTLIERS, data, mask, reading)

    def impute(
        self, data: Any, *, mask: Any = None, view: str | None = None, **reading: Any
    ) -> dict[str, pd.DataFrame]:
        """Every view of these samples, or one, in its own units, with estimates for the gaps."""
        return self.ask(declared.IMPUTATION, data, mask, reading, view)

    def embedding(self, data: Any = None, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """The training samples, or these new ones, in one space."""
        return self.ask(declared.EMBEDDING, data, mask, reading)

    def projection(self, data: Any = None, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """The ``x`` and ``y`` of the training samples, or of these new ones, on one map."""
        return self.ask(declared.PROJECTION, data, mask, reading)

    def sample_contributions(
        self, data: Any = None, *, mask: Any = None, **reading: Any
    ) -> pd.DataFrame:
        """Each view's share in the label of each training sample, or of these new ones."""
        return self.ask(declared.SAMPLE_CONTRIBUTIONS, data, mask, reading)

    # Figures and files

    def plot_survival(self, time: Time = None, event: str | None = None) -> "Figure":
        """The curves of ``survival`` as a matplotlib figure, with the numbers at risk."""
        return self.draw_survival(self.survival(time, event))

    def draw_survival(self, survival: Survival) -> "Figure":
        return draw_figure(
            "survival", {"survival": survival, "cluster_names": self.cluster_names()}
        )

    def plot_heat_map(self) -> "Figure":
        """Each view's markers as a matplotlib figure, with the samples ordered by cluster."""
        return self._plot("heat-map")

    def plot_dot_plot(self) -> "Figure":
        """Each marker's mean in each cluster, and the share of the samples that show it."""
        return self._plot("dot-plot")

    def plot_map(self, colour_by: str | None = None) -> "Figure":
        """The map, by cluster, confidence, missing views, an annotation or a feature."""
        return self._plot("map", colour_by)

    def plot_shares(self) -> "Figure":
        """Each view's share with its interval, as a matplotlib figure."""
        return self._plot("shares")

    def plot_resolutions(self) -> "Figure":
        """The tree of every K that ``"auto"`` tried, with each cluster's stability."""
        return self._plot("resolutions")

    def plot_consensus(self) -> "Figure":
        """How often the refits of ``stability`` put two samples in one cluster."""
        return self._plot("consensus")

    def save_figure(self, name: FigureName, path: AnyPath, colour_by: str | None = None) -> None:
        """Write the figure of this name as .svg, .png or .pdf."""
        save_figure(self._plot(name, colour_by), Path(path))

    def save_report(self, path: AnyPath, with_samples: bool = False) -> None:
        """Write the report, one HTML file that needs no server.

        It holds the samples' IDs and single samples' annotations only ``with_samples``.
        """
        Path(path).write_bytes(render_report(self.findings(), with_samples).encode())

    def annotate(self, data: Any, *, key: str = "icer") -> Any:
        """Write the training samples' answers into an AnnData or a MuData, as ``ICER.annotate``."""
        check_annotatable(data)
        return annotate(data, self.placed(), key)

    def placed(self) -> Placed:
        """What ``annotate`` writes."""
        found = self.labels()
        labelled = found["label"].to_numpy(), found["confidence"].to_numpy()
        points = self.embedding().to_numpy(), self.projection().to_numpy()
        ids, names = [*map(str, found.index)], found.attrs.get("cluster_names")
        return Placed(ids, *labelled, *points, names)

    def _plot(self, name: FigureName, colour_by: str | None = None) -> "Figure":
        found = self._parts()
        if name == "map" and colour_by and names_feature(found, colour_by):
            return draw_figure(name, found, self.feature_on_map(colour_by))
        return draw_figure(name, found, colour_by)

    def _table(self, table: declared.Table) -> pd.DataFrame:
        return table_frame(table, *self.records(table))

    def _parts(self) -> Mapping[str, Any]:
        """The findings, for a question that reads only some of them."""
        return self.findings()
