import asyncio
import contextlib
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, select

from bot.errors import StartupError
from bot.store import schema
from bot.store.database import Conflict, Database, check
from bot.store.statements import Statement, insert_new
from bot.store.tables import METADATA
from bot.store.tables.people import INVITE
from tests.room import eventually

ADD = Statement(insert_new(INVITE), must_match=True)
ALL = Statement(select(INVITE.c.digest).order_by(INVITE.c.digest))


def add(digest):
    return ADD(digest=digest, role="member", expires_at=0)


@pytest.fixture
async def database(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/bot.db")
    yield database
    await database.close()


async def test_a_failed_transaction_leaves_the_others_in_its_group_alone(database):
    outcomes = await asyncio.gather(
        database.write(add("a")),
        database.write(add("b"), add("a")),
        database.write(add("\ud83d")),
        database.write(add("c")),
        return_exceptions=True,
    )

    assert [type(o) for o in outcomes] == [type(None), Conflict, UnicodeEncodeError, type(None)]
    assert [row["digest"] for row in await database.fetch(ALL())] == ["a", "c"]


async def test_nothing_is_acknowledged_while_the_database_cannot_be_written(room):
    await room.start()
    with contextlib.closing(sqlite3.connect(room.data_dir / "greenroom.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        room.ben.says("hello")
        await eventually(lambda: room.app.database.problem)
        assert len(room.telegram.unconfirmed) == 1

    await room.ben.hears("hello")


def test_the_migrations_build_the_same_tables_as_the_models(tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/bot.db").begin() as connection:
        schema.migrate(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, METADATA) == []
        assert context.get_current_revision() == str(schema.REVISION)


async def test_a_newer_database_is_refused(database, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "bot.db")) as other, other:
        other.execute("UPDATE alembic_version SET version_num = '999'")

    with pytest.raises(StartupError, match="newer Greenroom"):
        Database(f"sqlite:///{tmp_path}/bot.db")


@pytest.mark.parametrize("use", [Database, check])
@pytest.mark.parametrize(
    "url", ["mysql://u:hunter2@db/x", "sqlite://", "nonsense", "sqlite:///a/b", "sqlite:///text"]
)
def test_an_unusable_database_names_its_setting(use, url):
    with open("text", "w") as file:
        file.write("not a database " * 100)

    with pytest.raises(StartupError, match="GREENROOM_DATABASE_URL") as refusal:
        use(url)
    assert "hunter2" not in str(refusal.value)
