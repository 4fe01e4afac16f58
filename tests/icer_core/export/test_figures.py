"""The figures in matplotlib, from findings that are made up to be hard to draw."""

import io
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text

from icer_core.errors import InputError
from icer_core.export.figures import draw_figure
from icer_core.export.figures.colours import UNKNOWN, cluster_colour, feature_scale

NAMES = ["$x^2$ costs \\$5", "<b>&amp;", "T細胞", "клетки", "_hidden"]
SIZES = [300, 60, *[3] * 18]
K = len(SIZES)


@pytest.fixture(scope="module")
def findings():
    """Two large clusters, and eighteen tiny ones that lie on top of each other."""
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(K), SIZES)
    x, y = rng.normal(size=(2, len(labels))) * np.where(labels < 2, 10, 0.1)
    rows = np.eye(len(NAMES), K).tolist()
    dots = {"clusters": [*range(K)], "above": "zero", "means": rows, "fractions": rows}
    values = rng.normal(size=(len(NAMES), len(labels))).tolist()
    flows = [{"source": int(k > 0), "target": k, "size": size} for k, size in enumerate(SIZES)]
    return {
        "needs_new_fit": [],
        "cluster_names": [*NAMES, *[None] * (K - len(NAMES))],
        "clusters": [{"size": size} for size in SIZES],
        "dataset": {"views": [{"name": "rna"}]},
        "scatter": {"x": x, "y": y, "labels": labels.tolist(), "confidence": [1] * len(x)}
        | {"missing": None, "annotations": {}},
        "heat_map": {"labels": labels.tolist(), "n_samples": len(x), "n_clusters": K}
        | {"views": [{"name": "rna", "features": NAMES, "values": values, "dots": dots}]}
        | {"annotations": {}},
        "consensus": {"n_refits": 5, "clusters": [*range(K)], "sizes": SIZES}
        | {"matrix": np.eye(K).tolist()},
        "resolution_tree": [
            {"n_clusters": 2, "sizes": [300, 114], "order": [1, 0], "flows": flows}
            | {"stabilities": [0.96, 0.41]},
            {"n_clusters": K, "sizes": SIZES, "order": [*range(K)], "flows": []}
            | {"stabilities": [0.77] * K},
        ],
    }


@pytest.mark.parametrize("name", ["heat-map", "dot-plot", "map", "consensus", "resolutions"])
def test_twenty_clusters_have_their_colours_and_texts_that_cover_no_other(findings, name):
    figure = draw_figure(name, findings)
    figure.savefig(file := io.StringIO(), format="svg")
    shown = "\n".join(ElementTree.fromstring(file.getvalue()).itertext())
    expected = ["0.96", "0.41", "0.77"] if name == "resolutions" else [*NAMES, "19"]
    assert [text for text in expected if text not in shown] == []

    [axes] = figure.axes
    in_images = [to_hex(colour) for image in axes.images[:1] for colour in image.get_array()[0]]
    assert all(
        cluster_colour(k) in file.getvalue() or cluster_colour(k) in in_images for k in range(K)
    )
    texts = [
        text for text in axes.findobj(Text) if text in axes.texts and text.get_text().isascii()
    ]
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_the_heat_map_keeps_a_column_for_every_sample(findings):
    cells = draw_figure("heat-map", findings).axes[0].images[1].get_array()
    assert len(np.unique(cells, axis=1)[0]) == sum(SIZES) + 1  # and the white of the gaps


def test_a_dot_has_the_area_of_its_fraction(findings):
    dots, tenth, half, whole = draw_figure("dot-plot", findings).axes[0].collections
    assert len(dots.get_offsets()) == len(NAMES)  # the other fractions are 0
    areas = [x.get_sizes()[0] / dots.get_sizes()[0] for x in (tenth, half, whole)]
    assert areas == pytest.approx([0.1, 0.5, 1])


def test_a_feature_that_few_samples_have_stands_out_on_top_of_the_map(findings):
    values = [7.0, None, *[0.0] * (sum(SIZES) - 2)]
    feature = {"view": "rna", "feature": "CD4", "is_logged": True, "values": values}
    figure = draw_figure("map", findings, feature)
    points, scatter = figure.axes[0].collections[0], findings["scatter"]
    assert points.get_offsets()[-1].tolist() == [scatter["x"][0], scatter["y"][0]]
    colours = [*map(to_hex, points.get_facecolors())]
    assert (colours[0], colours[1], colours[-1]) == (UNKNOWN, "#f3e9c6", "#67001f")
    assert figure.axes[0].get_legend().get_title().get_text() == "CD4 (rna), log"


@pytest.mark.parametrize(("values", "keys"), [([5, 5], ["5"]), ([np.nan], ["not measured"])])
def test_a_feature_with_one_value_or_none_has_one_key(values, keys):
    assert [text for _, text in feature_scale(np.array(values, float)).keys] == keys


def test_a_figure_that_the_findings_lack_says_what_it_needs(findings):
    old_view = findings["heat_map"]["views"][0] | {"dots": None}
    lacking = findings | {
        "resolution_tree": [],
        "consensus": None,
        "heat_map": {"views": [old_view]},
    }
    needs = {"resolutions": "n_clusters=auto", "consensus": "new fit", "dot-plot": "new fit"}
    for name, remedy in (needs | {"tree": "Choose from heat-map"}).items():
        with pytest.raises(InputError, match=remedy):
            draw_figure(name, lacking)
