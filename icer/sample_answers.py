"""What the commands about samples print: the CSV and the JSON of their HTTP routes."""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

from icer.job import Job
from icer.printable import printable
from icer.saved_model import Paths, SavedModel
from icer_core import InputError
from icer_core.export.answer_formats import Answer, write_answer


def ask(
    fitted: SavedModel | Job,
    topic: str,
    files: Paths,
    reading: dict[str, Any],
    view: str | None,
    for_csv: bool,
) -> Answer:
    match topic:
        case "predict":
            frame = fitted.predict(files, **reading)
            confidence = frame["confidence"].to_numpy(float).round(6)
            tree = {"labels": frame["label"].to_numpy(), "confidence": confidence}
            return Answer(_ids(frame), tree, [*frame.columns], [*tree.values()])
        case "impute":
            return _imputation(fitted, files, reading, view, for_csv)
        case "sample-contributions":
            frame = fitted.sample_contributions(files, **reading)
            return _table(frame, {"views": [*frame.columns], "shares": frame.to_numpy()})
        case _:
            frame = getattr(fitted, topic)(files, **reading)
            return _table(frame, {topic: frame.to_numpy()})


def save_answer(answer: Answer, path: Path) -> None:
    write_answer(answer, "csv", [], path)


def print_answer(answer: Answer, warnings: list[str], as_json: bool) -> None:
    """No name reaches the terminal with its control characters."""
    with tempfile.TemporaryDirectory(prefix="icer-") as folder:
        path = Path(folder, "answer")
        if as_json:
            write_answer(answer, "json", warnings, path)
            click.echo(json.dumps(json.loads(path.read_bytes())))
            return
        ids, columns = ([*map(printable, names)] for names in (answer.sample_ids, answer.columns))
        save_answer(replace(answer, sample_ids=ids, columns=columns), path)
        with path.open(encoding="utf-8") as lines:
            sys.stdout.writelines(lines)


def _imputation(
    fitted: SavedModel | Job, files: Paths, reading: dict[str, Any], only: str | None, for_csv: bool
) -> Answer:
    errors = fitted.imputation_errors()
    if only not in errors.index and (only is not None or for_csv):
        fault = "A CSV holds one view" if only is None else f"The model has no view {only!r:.80}"
        raise InputError(f"{fault}. Set --view to one of {', '.join(map(repr, errors.index))}.")
    frames = fitted.impute(files, **reading)
    held_out = errors.astype(object).where(errors.notna(), None).to_dict("index")
    if only is not None:
        frames = {only: frames[only]}
        _print_errors(only, **held_out[only])
    views = [
        {
            "name": name,
            "feature_names": None if isinstance(frame.columns, pd.RangeIndex) else [*frame.columns],
            "values": frame.to_numpy(),
            "held_out": {"view": name, **held_out[name]},
        }
        for name, frame in frames.items()
    ]
    return _table(next(iter(frames.values())), {"views": views})


def _print_errors(
    view: str, n_rows: int, error: float | None, mean_error: float, neighbours_error: float
) -> None:
    if error is not None:
        click.echo(
            f"On {n_rows} held-out rows of {view!r} the error is {error:.3g}, against "
            f"{mean_error:.3g} for column means and {neighbours_error:.3g} for nearest neighbours.",
            err=True,
        )


def _table(frame: pd.DataFrame, tree: dict[str, Any]) -> Answer:
    return Answer(_ids(frame), tree, [*map(str, frame.columns)], [frame.to_numpy()])


def _ids(frame: pd.DataFrame) -> list[str]:
    return [*map(str, frame.index)]
