"""Jobs for the pool's tests, in a module that its workers can import."""

import math
import os
import time

import psutil

from fairslate.domain.errors import InvalidRequestError
from fairslate.execution.deadline import Deadline
from fairslate.execution.pool import Pool


def pid(deadline):
    return os.getpid()


def refuse(deadline):
    raise InvalidRequestError("k is 0", field="k")


def until_deadline(deadline):
    while deadline.remaining():
        time.sleep(0.001)
    return "stopped"


def hang(deadline):
    time.sleep(120)


def announce_and_hang(deadline):
    print(os.getpid(), flush=True)
    hang(deadline)


def own_a_busy_pool():
    Pool(workers=1, queue_size=0).run(announce_and_hang, deadline=Deadline(math.inf))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
