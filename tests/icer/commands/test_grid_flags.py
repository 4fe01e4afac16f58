import shlex

import click
import pytest

from icer.cli import main
from icer.commands.grid_flags import parse_grid
from icer_core import InputError
from icer_core.options import Options


def parsed(flags):
    given = (
        main.commands["sweep"].make_context("sweep", ["--dataset=x", *shlex.split(flags)]).params
    )
    return parse_grid({name: given[name] for name in given if name in Options.model_fields})


@pytest.mark.parametrize(
    ("flags", "grid"),
    [
        ("--seed 0,1 --seed 7", {"seed": [0, 1, 7]}),
        ("--learning-rate '1e-3, 0.01'", {"learning_rate": [0.001, 0.01]}),
        ("--no-vacl --vacl", {"vacl": [False, True]}),
        ("--preset paper,default", {"preset": ["paper", "default"]}),
        ("--top-features 50,200", {"top_features": [{"*": 50}, {"*": 200}]}),
        (
            "--view-weights a=2,b=1 --view-weights '{\"a,c\": 0}'",
            {"view_weights": [{"a": 2, "b": 1}, {"a,c": 0}]},
        ),
        ("--batch-from plate,site --batch-from none", {"batch_from": ["plate,site", "none"]}),
    ],
)
def test_several_values_make_an_axis_and_each_is_read_as_its_flag_reads_it(flags, grid):
    assert parsed(f"-k auto --epochs 20 {flags}") == (grid, {"n_clusters": "auto", "epochs": 20})


def test_the_axes_are_in_the_order_of_the_command_line():
    grid, _ = parsed("--seed 0,1 -k 2,auto")
    assert [*grid.items()] == [("seed", [0, 1]), ("n_clusters", [2, "auto"])]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [("-k 2,atuo", "'atuo'.*or auto"), ("-k 2,3,", "both sides"), ("-k 2,3 --seed 0-4", "'0-4'")],
)
def test_a_bad_value_is_named(flags, phrase):
    with pytest.raises(InputError, match=phrase):
        parsed(flags)


@pytest.mark.parametrize("flag", ["--view-weights", "--batch-from", "--ignore", "--header-row"])
def test_outside_a_sweep_a_flag_that_holds_several_names_comes_once(flag):
    def given(*values):
        arguments = ["-k2", *(f"{flag}={value}" for value in values)]
        params = main.commands["submit"].make_context("submit", arguments).params
        return params[flag[2:].replace("-", "_")]

    assert (given(), given("a=1"), given("a=1", "a=1")) == (None, "a=1", "a=1")
    with pytest.raises(click.BadParameter, match="comes twice"):
        given("a=1", "b=2")
