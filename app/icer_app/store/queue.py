"""The order in which queued jobs are claimed."""

from sqlalchemy import ColumnElement, FromClause, ScalarSelect, Select, Subquery, func, select

from icer_app.store.tables import jobs


def claimable(max_running: int | None) -> Select:
    """The ``seq`` of the queued jobs whose owners are below their quota, in no order."""
    query = select(_queued.c.seq).where(_queued.c.status == "queued")
    return query if max_running is None else query.where(n_running(_queued) < max_running)


def next_claim(max_running: int | None) -> Select:
    """The oldest job of the owner who has the fewest running, and then the oldest last claim."""
    order = n_running(_queued), _last_claim(_queued).nulls_first(), _queued.c.seq
    return claimable(max_running).order_by(*order).limit(1)


def n_running(job: FromClause) -> ScalarSelect:
    """Of this job's owner."""
    own = _other.c.owner == job.c.owner, _other.c.status == "running"
    return select(func.count()).where(*own).correlate(job).scalar_subquery()


def positions() -> Subquery:
    """Each queued job's ``position`` if they were all claimed now, and its owner's ``n_running``.

    An owner's k-th job goes once that owner has k - 1 more running. Among the owners who have as
    many, those who began with more have waited longer for a claim.
    """
    firsts = select(_queued.c.owner, func.min(_queued.c.seq).label("first"))
    waiting = firsts.where(_queued.c.status == "queued").group_by(_queued.c.owner).subquery()
    facts = n_running(waiting).label("n_running"), _last_claim(waiting).label("last_claim")
    owners = select(waiting, *facts).subquery()
    rank = func.row_number().over(partition_by=_queued.c.owner, order_by=_queued.c.seq)
    ranked = (
        select(_queued.c.seq, owners, (rank + owners.c.n_running).label("turn"))
        .join_from(_queued, owners, owners.c.owner == _queued.c.owner)
        .where(_queued.c.status == "queued")
        .subquery()
    )
    c = ranked.c
    order: list[ColumnElement] = [c.turn, c.n_running.desc(), c.last_claim.nulls_first(), c.first]
    position = func.row_number().over(order_by=order).label("position")
    return select(c.seq, c.n_running, position).subquery()


def _last_claim(job: FromClause) -> ScalarSelect:
    latest = select(func.max(_other.c.started_at)).where(_other.c.owner == job.c.owner)
    return latest.correlate(job).scalar_subquery()


_queued, _other = jobs.alias("queued"), jobs.alias("other")
