import asyncio
from uuid import uuid4

from sqlalchemy import Engine, event

from icer_app.job_reader import JobReader
from icer_app.store import attempts
from icer_app.store.errors import NotFoundError
from tests.support.jobs import queue_job


def test_one_query_answers_many_and_each_owner_gets_only_its_own(database, blobs):
    anns, bobs = (queue_job(database, blobs, owner)()["id"] for owner in ("ann", "bob"))
    asked = [("ann", anns), ("bob", bobs), ("ann", anns), ("bob", anns), ("ann", uuid4())]
    queries = []

    def note(connection, cursor, statement, *_):
        if connection.engine.url == database.url and "FROM jobs" in statement:
            queries.append(statement)

    async def ask():
        reader = JobReader(database)
        return await asyncio.gather(*(reader.read(*pair) for pair in asked), return_exceptions=True)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        answers = asyncio.run(ask())
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert [job.id for job in answers[:3]] == [anns, bobs, anns]
    assert [type(error) for error in answers[3:]] == [NotFoundError] * 2
    assert len(queries) == 2  # the second ranks those that are queued


def test_a_client_that_leaves_spoils_no_others_answer_and_no_answer_is_reused(database, blobs):
    job_id = queue_job(database, blobs)()["id"]

    async def ask():
        reader = JobReader(database)
        leaves, stays = (asyncio.create_task(reader.read("", job_id)) for _ in range(2))
        await asyncio.sleep(0)
        leaves.cancel()
        before = await stays
        attempts.cancel(database, "", job_id)
        return before.status, (await reader.read("", job_id)).status

    assert asyncio.run(ask()) == ("queued", "cancelled")
