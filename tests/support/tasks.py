"""Tasks for the tests of workers. A worker imports them by name."""

import gc
import os
import signal
import struct
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

from domain.errors import CutcardError
from service.core import cluster_tasks


def refuse():
    raise CutcardError("No such round.")


def fail_away_from(pid):
    if os.getpid() != pid:
        raise MemoryError
    return "done"


def die_halfway_through_the_result(pid):
    def send_half(pipe, message):
        os.write(pipe.fileno(), struct.pack("!i", len(message)) + message[: len(message) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    if os.getpid() != pid:
        # The method that sends the reply is looked up before the task runs, so patch below it.
        Connection._send_bytes = lambda pipe, message: send_half(pipe, bytes(message))
    return bytes(100_000)


def die_once(flag):
    if not Path(flag).exists():
        Path(flag).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "done"


def meet(folder, count):
    """Return only once `count` processes are in this task together."""
    Path(folder, str(os.getpid())).touch()
    while len(list(Path(folder).iterdir())) < count:
        time.sleep(0.01)
    return os.getpid()


def settings():
    return gc.get_threshold(), signal.SIGINT in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def pretend_to_have(name, version):
    """Have this process give another version from now on."""
    cluster_tasks.versions()[name] = version


def lose_cutcard():
    """Have this process fail to import Cutcard."""
    sys.modules["service.core.cluster_tasks"] = None


def restore_cutcard():
    sys.modules["service.core.cluster_tasks"] = cluster_tasks
    cluster_tasks.versions.cache_clear()
