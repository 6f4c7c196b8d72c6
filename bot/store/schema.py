"""Creating the tables, and bringing an older database up to date."""

import sqlite3
from pathlib import Path

from sqlalchemy import Connection, StaticPool, create_engine

from bot.errors import StartupError
from bot.store.tables import METADATA

# Alembic's head. Knowing it here keeps Alembic, which is slow to import, out of a usual start.
REVISION = 1
MIGRATIONS = Path(__file__).with_name("migrations")


def stored_revision(database: sqlite3.Connection) -> int | None:
    """None for an empty database. One from a later Greenroom is refused."""
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        return None
    revision = int(database.execute("SELECT version_num FROM alembic_version").fetchone()[0])
    if revision > REVISION:
        raise StartupError("The database was written by a newer Greenroom. Upgrade this one.")
    return revision


def prepare(database: sqlite3.Connection) -> None:
    revision = stored_revision(database)
    if revision == REVISION:
        return
    engine = create_engine("sqlite://", creator=lambda: database, poolclass=StaticPool)
    with engine.begin() as connection:
        # The driver would commit each CREATE by itself, and a crash would leave half a schema.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        if revision is None:
            METADATA.create_all(connection, checkfirst=False)
            database.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
            database.execute("INSERT INTO alembic_version VALUES (?)", (str(REVISION),))
        else:
            migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command, config

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(alembic, "head")
