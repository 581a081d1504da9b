"""The private store's Alembic migrations.

To change a table, edit `journal.private.tables` and raise its `REVISION` by one. Then add a module
to `versions`, with that number as its `revision` and the one before as its `down_revision`. It has
to work on both databases, so alter a table with `op.batch_alter_table`. There are no downgrades.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def configuration() -> Config:
    config = Config()
    # Alembic would take a % in the path for the start of a variable.
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    """Run the migrations that the store has not had, in the connection's transaction."""
    config = configuration()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
