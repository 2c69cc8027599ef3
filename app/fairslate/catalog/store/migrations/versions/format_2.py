"""The ledger. What format 1 holds is left as it is."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "fairslate_writers",
        Column("writer", Text, primary_key=True),
        Column("flush", BigInteger, nullable=False),
        Column("at", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fairslate_periods",
        Column("contract", Text, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("lists", Double, nullable=False),
        Column("exposure", Double, nullable=False),
        Column("change", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fairslate_accounts",
        Column("contract", Text, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("long_name", Text),
        Column("impressions", Double, nullable=False),
        Column("exposure", Double, nullable=False),
        Column("rival_exposure", Double, nullable=False),
        Column("boost", Double),
        Column("supply", Double),
        Column("natural_rate", Double),
        Column("highest_rate", Double),
        Column("lowest_rate", Double),
        Column("best_rate", Double),
        Column("change", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fairslate_marks",
        Column("contract", Text, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("step", BigInteger, primary_key=True),
        Column("body", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fairslate_spans",
        Column("policy", Text, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("seconds", BigInteger, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("attribute", Text, primary_key=True),
        Column("lists", Double, nullable=False),
        Column("exposure", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fairslate_span_values",
        Column("policy", Text, primary_key=True),
        Column("start", BigInteger, primary_key=True),
        Column("seconds", BigInteger, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("attribute", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("long_name", Text),
        Column("impressions", Double, nullable=False),
        Column("exposure", Double, nullable=False),
        sqlite_with_rowid=False,
    )
