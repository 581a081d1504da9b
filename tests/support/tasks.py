"""Tasks for the tests of workers. A worker imports them by name."""

import gc
import os
import signal
import struct
import sys
import time
from contextlib import suppress
from functools import cache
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


def die_once(flag, task):
    """Run the task. The first process to get this far is killed before it can send the result."""
    result = task()
    with suppress(FileExistsError):
        Path(flag).touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)
    return result


@cache
def _record_of_opened():
    paths = []
    events = "open", "sqlite3.connect"
    sys.addaudithook(lambda event, details: event in events and paths.append(str(details[0])))
    return paths


def opened_in(folder):
    """Return the names of the folder's files that this process has opened since its first call."""
    paths = [path.partition("?")[0] for path in _record_of_opened() if str(folder) in path]
    return {Path(path).name for path in paths}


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
