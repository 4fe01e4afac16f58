"""What a job's model says about each sample: GET for those it trained on, POST for new ones."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel
from sqlalchemy import Row

from app.answers.inference import Question
from app.problems import documented
from app.routes.datasets import UPLOAD_ERRORS
from app.routes.dependencies import Gateway, Parts, SucceededJob
from app.routes.downloads import UNTIL_SUCCESS, also_as, send_file
from app.routes.jobs import NO_JOB
from app.schemas import Embedding, Imputation, Prediction, Projection, SampleContributions
from app.uploads.submission import SamplesForm, parse_submission, request_body
from icer_core.errors import InputError
from icer_core.export.answer_formats import Format

router = APIRouter(
    prefix="/jobs/{job_id}",
    tags=["samples"],
    responses=NO_JOB | UNTIL_SUCCESS | UPLOAD_ERRORS | also_as("csv", "npz"),
)


def _on_new_samples(answer: type[BaseModel]) -> dict[str, Any]:
    return {
        "response_model": answer,
        "openapi_extra": {"requestBody": request_body(SamplesForm)},
        "responses": documented({404: "You have no such job or data set."}),
    }


@router.post("/predict", **_on_new_samples(Prediction))
async def predict(
    job: SucceededJob, request: Request, gateway: Gateway, format: Format = "json"
) -> Response:
    """The cluster of each new sample. Send any of the job's views, in any format."""
    return await _answer(request, gateway, job, Question("predict", format))


@router.post("/impute", **_on_new_samples(Imputation))
async def impute(
    job: SucceededJob,
    request: Request,
    gateway: Gateway,
    format: Format = "json",
    view: Annotated[str | None, Query(description="Only this view. CSV needs it.")] = None,
) -> Response:
    """Every view of these samples in its own units, with estimates for what is missing."""
    names = [view["name"] for view in job.dataset["views"]]
    if view not in names and (view is not None or format == "csv"):
        fault = "A CSV holds one view" if view is None else f"The job has no view {view!r:.80}"
        raise InputError(f"{fault}. Set view to one of {', '.join(map(repr, names))}.")
    return await _answer(request, gateway, job, Question("impute", format, view))


@router.get("/embedding", response_model=Embedding)
async def get_embedding(job: SucceededJob, gateway: Gateway, format: Format = "json") -> Response:
    """The training samples in one space, whichever views they have."""
    answering = gateway.answering
    file = await answering.helpers.admit(answering.from_storage, job, "embedding", format)
    return send_file(file, job, "embedding", format)


@router.post("/embedding", **_on_new_samples(Embedding))
async def embed(
    job: SucceededJob, request: Request, gateway: Gateway, format: Format = "json"
) -> Response:
    """New samples in the same space."""
    return await _answer(request, gateway, job, Question("embedding", format))


@router.get("/projection", response_model=Projection)
async def get_projection(job: SucceededJob, gateway: Gateway, format: Format = "json") -> Response:
    """The training samples on a two-dimensional map of the embedding."""
    answering = gateway.answering
    file = await answering.helpers.admit(answering.from_storage, job, "projection", format)
    return send_file(file, job, "projection", format)


@router.post("/projection", **_on_new_samples(Projection))
async def project(
    job: SucceededJob, request: Request, gateway: Gateway, format: Format = "json"
) -> Response:
    """New samples on the same map."""
    return await _answer(request, gateway, job, Question("projection", format))


@router.get(
    "/sample-contributions",
    response_model=SampleContributions,
    responses=documented({409: "The job has not succeeded, or its data set has been deleted."}),
)
async def get_sample_contributions(
    job: SucceededJob,
    gateway: Gateway,
    format: Format = "json",
    sample_id: Annotated[
        list[str] | None, Query(description="Only this sample. May be repeated.")
    ] = None,
) -> Response:
    """Each view's share in the label of each training sample."""
    answering = gateway.answering
    question = Question("sample-contributions", format, sample_ids=tuple(sample_id or ()))
    file = await answering.helpers.admit(answering.for_training_samples, job, question)
    return send_file(file, job, question.topic, format)


@router.post("/sample-contributions", **_on_new_samples(SampleContributions))
async def explain_samples(
    job: SucceededJob, request: Request, gateway: Gateway, format: Format = "json"
) -> Response:
    """Each view's share in the label of each new sample."""
    return await _answer(request, gateway, job, Question("sample-contributions", format))


async def _answer(request: Request, gateway: Parts, job: Row, question: Question) -> Response:
    answering = gateway.answering
    async with request.form() as form:
        submission = parse_submission(form, SamplesForm)
        file = await answering.helpers.admit(answering.for_new_samples, job, question, submission)
    return send_file(file, job, question.topic, question.format)
