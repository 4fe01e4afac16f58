"""An edit that only names clusters. It needs no refit, so the gateway makes the new job whole."""

import json
import shutil
from functools import partial
from uuid import uuid4

from sqlalchemy import Row

from icer_app.store import children, keys
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.erasure import discard_result
from icer_app.store.errors import is_disk_full
from icer_app.store.installation import outdate_copies
from icer_app.store.jobs import Admission
from icer_app.store.result_files import Writers, fetch_result, store_files
from icer_core.errors import IcerError
from icer_core.model.container import rename_model_file
from icer_core.reports.edits import Edit
from icer_core.reports.findings import Findings
from icer_core.result.renaming import rename_findings


def name_clusters(
    database: Database,
    blobs: Blobs,
    admission: Admission,
    parent: Row,
    findings: Findings,
    edit: Edit,
) -> Row:
    """Store the child's own files, then commit its row."""
    job_id = uuid4()
    stem = keys.new_stem(job_id, 0, parent.dataset_id)
    named = rename_findings(findings, edit)
    try:
        with (
            fetch_result(blobs, parent, "model.safetensors") as model,
            fetch_result(blobs, parent, "embedding.safetensors") as per_sample,
        ):
            writers: Writers = {
                "model.safetensors": lambda path: rename_model_file(model, path, edit),
                "embedding.safetensors": partial(shutil.copyfile, per_sample),
                "findings.json": lambda path: path.write_text(json.dumps(named, allow_nan=False)),
            }
            files = store_files(blobs, stem, writers)
        child = children.add_named(
            database,
            admission,
            parent.id,
            named["edits"][-1],
            partial(outdate_copies, blobs=blobs, stem=stem),
            job_id=job_id,
            stem=stem,
            files=files,
            warnings=named["warnings"],
        )
    except Exception as error:
        # After any other error the commit may have gone through, so the sweep decides.
        if isinstance(error, IcerError) or is_disk_full(error):
            discard_result(blobs, stem)
        raise
    if child.id != job_id:  # a request with the same key got there first
        discard_result(blobs, stem)
    return child
