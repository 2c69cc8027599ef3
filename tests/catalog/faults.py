"""Ways to hurt a catalog. As a program, it upserts one item and is killed at the step that it is given."""

import os
import resource
import shutil
import signal
import sys
from contextlib import contextmanager

from fairslate.catalog.catalog import Catalog
from fairslate.catalog.publishing.files import Generation, PublishedFiles
from fairslate.catalog.store.records import Record
from tests.catalog.cases import upload

STEPS = {
    "mid-transaction": (Record, "add_version"),
    "before-publishing": (PublishedFiles, "publish"),
    "before-announcing": (Generation, "advance"),
    "after-acknowledging": (Catalog, "close"),
}


def lose_index(data_dir):
    shutil.rmtree(data_dir / "index")


@contextmanager
def files_limited_to(size):
    """A full disk that needs no privileges: the system refuses to let any file of this process grow past `size`."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_until_killed(step, data_dir, database_url):
    setattr(*STEPS[step], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    with Catalog(data_dir, database_url, follow=False) as catalog:
        catalog.collections.upsert("c", upload(step))


if __name__ == "__main__":
    write_until_killed(*sys.argv[1:])
