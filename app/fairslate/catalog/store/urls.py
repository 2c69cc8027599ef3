"""From a PostgreSQL URL, as `psql` or SQLAlchemy takes it, to the URL that is connected to."""

import re

import sqlalchemy as sa
from sqlalchemy import exc

from fairslate.domain.errors import InvalidRequestError

_DEFAULTS = {
    "client_encoding": "utf8",  # whatever the database's own
    "target_session_attrs": "read-write",  # of several hosts, the primary
    # Without these, a host that vanishes holds a connection for hours.
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
_SEVERAL_HOSTS = re.compile(r"(?P<start>[^/]*//(?:[^:/]*(?::[^@]*)?@)?+)(?P<hosts>[^/?@]*,[^/?@]*)(?P<rest>[/?].*)?")


def postgres_url(text: str) -> sa.URL:
    try:
        url = _parsed(text)
    except exc.ArgumentError, ValueError:
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
        raise InvalidRequestError(  # which does not quote it, as it holds a password
            "FAIRSLATE_DATABASE_URL must look like postgresql://user:password@host/database; "
            "write an @ in the password as %40, or leave the password out and set PGPASSWORD"
        )
    return url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query})


def _parsed(text: str) -> sa.URL:
    """SQLAlchemy takes several hosts only in the query."""
    if not (parts := _SEVERAL_HOSTS.fullmatch(text)):
        return sa.make_url(text)
    url = sa.make_url(parts["start"] + (parts["rest"] or ""))
    addresses = [sa.make_url(f"postgresql://{host}") for host in parts["hosts"].split(",")]
    hosts = ",".join(address.host or "" for address in addresses)
    ports = ",".join(str(address.port or url.query.get("port", "")) for address in addresses)
    return url.update_query_dict({"host": hosts, "port": ports})
