"""The tables as the newest migration leaves them. JSON is kept as UTF-8 bytes, which no database reinterprets."""

from sqlalchemy import BigInteger, Column, Double, LargeBinary, MetaData, Table, Text

REVISION = "2"
REVISION_TABLE = "fairslate_revision"

metadata = MetaData()

# One row for every name ever written. It outlives a deletion (`stamp` is then null), so versions never repeat.
heads = Table(
    "fairslate_heads",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("stamp", Text),
)

# The versions since the name was last created: a policy's or contract's fields, or, in its newest, a collection's
# settings. A stamp is random, so it tells this history from that of another database or a restored backup.
# `changed` lists the ids that a write to a collection touched, and is null when it replaced them all.
versions = Table(
    "fairslate_versions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("changed", LargeBinary),
)

items = Table(
    "fairslate_items",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("id", LargeBinary, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

# Each process that adds to the ledger numbers its flushes, so that one which is sent twice counts once. The row of
# the writer "" counts all the flushes, and gives each its `change`.
writers = Table(
    "fairslate_writers",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("flush", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# A contract's totals in one period. `contract` is its name and first version, and `start` is in milliseconds.
periods = Table(
    "fairslate_periods",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("lists", Double, nullable=False),
    Column("exposure", Double, nullable=False),
    Column("change", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Texts in the ledger are ASCII (see `bulk.stored_text`). `long_name` is there if the key is only a hash.
accounts = Table(
    "fairslate_accounts",
    metadata,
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

# The running totals at steps through a period, as JSON.
marks = Table(
    "fairslate_marks",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("body", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The lists of a policy in a span of time: all of them (attribute ""), and those reported by each attribute.
spans = Table(
    "fairslate_spans",
    metadata,
    Column("policy", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("seconds", BigInteger, primary_key=True),
    Column("version", BigInteger, primary_key=True),
    Column("attribute", Text, primary_key=True),
    Column("lists", Double, nullable=False),
    Column("exposure", Double, nullable=False),
    sqlite_with_rowid=False,
)

# What each of the attribute's values got in such a span.
span_values = Table(
    "fairslate_span_values",
    metadata,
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
