from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import make_url, text

from harness.servers import free_port, wait_for
from icer_app.settings import SetupError
from icer_app.store.database import Database, advisory_lock
from icer_app.store.schema import check_schema, migrate
from icer_app.store.tables import metadata


def test_migrations_and_tables_agree(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, metadata) == []


def test_an_empty_database_is_refused_until_it_is_migrated(empty_database):
    with pytest.raises(SetupError, match="icer migrate"):
        check_schema(empty_database)
    migrate(empty_database)
    migrate(empty_database)
    check_schema(empty_database)


@pytest.mark.parametrize("step", [check_schema, migrate])
def test_a_newer_schema_is_refused(database, step):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="Upgrade ICER"):
        step(database)


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_migration_waits_for_one_in_progress(empty_database):
    waiting = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
    with ThreadPoolExecutor() as pool:
        with empty_database.write() as first:
            advisory_lock(first, "migration")
            second = pool.submit(migrate, empty_database)
            wait_for(lambda: first.scalar(waiting) or second.done(), "the second migration")
            assert not second.done()
        second.result()
    check_schema(empty_database)


def test_an_unreachable_database_is_named_without_its_password():
    url = make_url(f"postgresql://icer:hunter2@127.0.0.1:{free_port()}/icer")
    with closing(Database(url)) as database, pytest.raises(SetupError) as raised:
        check_schema(database)
    assert "ICER_DATABASE_URL" in str(raised.value)
    assert "hunter2" not in str(raised.value)
