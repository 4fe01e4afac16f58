"""What a job's model says about each sample: GET for those it trained on, POST for new ones."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from icer_app.answers.inference import Question
from icer_app.problems import documented
from icer_app.routes.datasets import UPLOAD_ERRORS
from icer_app.routes.dependencies import Gateway, SucceededJob
from icer_app.routes.description import request_body
from icer_app.routes.downloads import NOT_SUCCEEDED, other_formats, send_file
from icer_app.routes.jobs import NO_JOB
from icer_app.schemas import sample_schema
from icer_app.uploads.submission import SamplesForm, parse_submission
from icer_core.export.declarations import SAMPLE_ANSWERS, ByView, SampleAnswer, check_view
from icer_core.export.writers import Format
from icer_core.reports.layout import Layout
from icer_core.reports.options import DescribedAs

router = APIRouter(
    prefix="/jobs/{job_id}",
    tags=["samples"],
    responses=NO_JOB | NOT_SUCCEEDED | UPLOAD_ERRORS,
)

_FORMATS = other_formats("csv", "npz")
_BODY = {"requestBody": request_body(SamplesForm)}
_View = Annotated[str | None, Query(description="Only this view. CSV needs it.")]
_SampleIds = Annotated[list[str] | None, Query(description="Only this sample. May be repeated.")]
_NO_DATASET = documented({409: "The job has not succeeded, or its data set has been deleted."})


@router.get("/layout", response_model=Annotated[dict[str, Any], DescribedAs(Layout)])
async def get_layout(job: SucceededJob, gateway: Gateway) -> dict[str, Any]:
    """What new samples must match: the model's views, features, levels and reading options."""
    return await gateway.answering.helpers.admit(gateway.answering.layout, job)


def _add_routes(answer: SampleAnswer) -> None:
    async def plain(format: Format = "json") -> Question:
        return Question(answer, format)

    async def with_view(job: SucceededJob, format: Format = "json", view: _View = None) -> Question:
        check_view(view, [own["name"] for own in job.dataset["views"]], format == "csv", "view")
        return Question(answer, format, view)

    async def with_ids(format: Format = "json", sample_id: _SampleIds = None) -> Question:
        return Question(answer, format, sample_ids=tuple(sample_id or ()))

    is_computed = answer.for_training == "computed"
    get_query = Depends(with_ids if is_computed else plain)
    post_query = Depends(with_view if isinstance(answer.shape, ByView) else plain)

    async def get(job: SucceededJob, gateway: Gateway, question: Question = get_query) -> Response:
        answering = gateway.answering
        work = answering.for_training_samples if is_computed else answering.from_storage
        file, warnings = await answering.helpers.admit(work, job, question)
        return send_file(file, job, answer.name, question.format, warnings)

    async def post(
        job: SucceededJob, request: Request, gateway: Gateway, question: Question = post_query
    ) -> Response:
        answering = gateway.answering
        async with request.form() as form:
            samples = parse_submission(form, SamplesForm)
            question = replace(question, batch_from=samples.fields.get("batch_from"))
            work = answering.for_new_samples
            file, warnings = await answering.helpers.admit(work, job, question, samples)
        return send_file(file, job, answer.name, question.format, warnings)

    operation_id, schema_name = answer.openapi
    schema = sample_schema(schema_name, answer.shape, warnings=True)
    if answer.for_training:
        router.add_api_route(
            f"/{answer.name}",
            get,
            name=f"get_{answer.python_name}",
            description=f"{answer.summary} These are the samples that the job trained on.",
            response_model=schema,
            responses=_FORMATS | (_NO_DATASET if is_computed else {}),
        )
    router.add_api_route(
        f"/{answer.name}",
        post,
        methods=["POST"],
        name=operation_id,
        description=f"{answer.summary} Send any of the job's views, in any format.",
        response_model=schema,
        responses=_FORMATS | documented({404: "You have no such job or data set."}),
        openapi_extra=_BODY,
    )


for declared in SAMPLE_ANSWERS:
    _add_routes(declared)
