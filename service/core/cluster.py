"""Run a job's tasks on a Dask cluster.

Dask runs a task again if its worker is lost, but otherwise waits for ever, and takes whatever
software it finds. This module puts a limit on each wait, and refuses other versions.
"""

import gc
import logging
import pickle
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    InvalidStateError,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

from domain.errors import CutcardError
from service.core.cluster_tasks import TaskError, Versions, pickled_call, run_task, versions
from service.core.executors import MOST_WORKERS, Workers

SCHEDULER_WAIT_SECONDS: float = 20
WORKERS_WAIT_SECONDS: float = 60
TASK_WAIT_SECONDS: float = 30 * 60
POLL_SECONDS: float = 1
_CLOSE_WAIT_SECONDS = 2
_MOST_ATTEMPTS = 3
_MOST_QUOTED = 300  # Characters of a message from Dask.

_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]{1,253}|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")
_SAME_EVERYWHERE = "Install the same on every machine, and restart the scheduler and the workers."

P = ParamSpec("P")
T = TypeVar("T")


class ClusterError(CutcardError):
    """The cluster cannot do the job. That says nothing about the journal."""


def read_address(text: str) -> str:
    """Return a scheduler's address, or raise ValueError."""
    found = _ADDRESS.fullmatch(text.strip())
    if not found or not 0 < int(found[1]) < 65536:
        raise ValueError("write the scheduler's address like tls://HOST:8786 or tcp://HOST:8786")
    return found[0]


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """Connect to a scheduler. Leaving the block drops unfinished tasks, and the cluster stays up.

    Entering may raise `ClusterError`, and so may the result of any task.
    """
    with warnings.catch_warnings(action="ignore"):
        client = _connect(address)
        try:
            scheduler = _Scheduler(client, address)
            scheduler.check_versions()
            count = min(scheduler.wait_for_workers(), MOST_WORKERS)
            scheduler.check_versions_of_workers()
            with _ClusterExecutor(scheduler, count) as executor:
                yield Workers(executor, count)
        finally:
            with suppress(Exception):  # The scheduler may be gone.
                client.close(timeout=_CLOSE_WAIT_SECONDS)


def _connect(address: str) -> Any:
    try:
        address = read_address(address)
        import distributed
    except ImportError:
        raise ClusterError(
            "--cluster needs Dask. In Cutcard's folder, run: pip install '.[cluster]'"
        ) from None
    except ValueError as error:  # The address, or a file of Dask's configuration.
        raise ClusterError(f"Cannot use the cluster: {_in_words(error)}.") from None
    _silence_dask()

    class Client(distributed.Client):  # type: ignore[misc]
        def __del__(self) -> None:
            """Do nothing. Dask's own would hold up the exit after a failure, and then raise."""

    client: Future[Any] = Future()

    def connect() -> None:
        try:
            client.set_result(Client(address, timeout=SCHEDULER_WAIT_SECONDS, set_as_default=False))
        except Exception as error:
            client.set_exception(error)

    # Dask's own time-out does not cover a server that accepts the connection and says nothing.
    threading.Thread(target=connect, daemon=True).start()
    try:
        return client.result(SCHEDULER_WAIT_SECONDS + POLL_SECONDS)
    except Exception as error:
        cause = "it does not answer" if not client.done() else _in_words(error.__cause__ or error)
        advice = "Check that `dask scheduler` runs there, with the same version of Dask."
        if address.startswith("tls:"):
            advice += " Check distributed.comm.tls in Dask's configuration too."
        raise ClusterError(
            f"Cannot connect to the scheduler at {address}: {cause}. {advice}"
        ) from None


def _silence_dask() -> None:
    """Drop the logs of Dask and its libraries. That is for good, since they also log on exit."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("asyncio", "distributed", "tornado"):
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [logging.NullHandler()], False


class _Scheduler:
    """Asks the scheduler questions. Each raises `ClusterError` if the answer is bad or late."""

    def __init__(self, client: Any, address: str) -> None:
        self.client = client
        self.address = address

    def check_versions(self) -> None:
        try:
            found = self._ask(self.client.run_on_scheduler, pickle.loads, pickled_call(versions))
        except ClusterError:
            raise
        except Exception as error:
            found = error
        _check_versions(f"The scheduler at {self.address}", found)

    def check_versions_of_workers(self) -> None:
        """Check the workers that answer. Each task checks again, since one can join later."""
        answers = {}
        with suppress(ClusterError):
            call = pickled_call(versions)
            answers = self._ask(self.client.run, pickle.loads, call, on_error="return")
        for worker, found in answers.items():
            if not isinstance(found, OSError):
                _check_versions(f"The worker at {worker}", found)

    def wait_for_workers(self) -> int:
        """Return how many workers there are, as soon as there is one."""
        deadline = time.monotonic() + WORKERS_WAIT_SECONDS
        while not (workers := self._ask(self.client.nthreads)):
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"The scheduler at {self.address} has had no workers for "
                    f"{WORKERS_WAIT_SECONDS:g} seconds. Start some with `dask worker`."
                )
            time.sleep(POLL_SECONDS)
        return len(workers)

    def lost(self) -> ClusterError:
        return ClusterError(
            f"The scheduler at {self.address} has gone away, or has stopped answering. "
            "Run the command again when it is back."
        )

    def _ask(self, method: Callable[..., Any], *arguments: object, **options: object) -> Any:
        if self.client.status != "running":
            raise self.lost()
        try:
            question = partial(method, *arguments, **options)
            return self.client.sync(question, callback_timeout=SCHEDULER_WAIT_SECONDS)
        except OSError:
            raise self.lost() from None


class _ClusterExecutor(Executor):
    """Submits each task to Dask's executor, from a thread that then waits for the result."""

    def __init__(self, scheduler: _Scheduler, count: int) -> None:
        self._scheduler = scheduler
        self._dask: Executor = scheduler.client.get_executor(pure=False)  # Never a kept result.
        self._threads = ThreadPoolExecutor(2 * count)
        self._ended: Future[None] = Future()  # Its exception is why no more results will come.
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, task: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, partial(task, *arguments, **named))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._end(ClusterError("The job has ended."))
        self._threads.shutdown(cancel_futures=True)

    def _end(self, reason: ClusterError) -> None:
        with suppress(InvalidStateError):  # The first reason stands.
            self._ended.set_exception(reason)

    def _watch(self) -> None:
        try:
            while not wait([self._ended], POLL_SECONDS).done:
                self._scheduler.wait_for_workers()
        except Exception as error:
            self._end(error if isinstance(error, ClusterError) else self._scheduler.lost())

    def _run(self, task: Callable[[], Any]) -> Any:
        call = pickled_call(run_task, versions(), gc.get_threshold(), pickle.dumps(task))
        # Dask's executor gives an error of its own if a worker dies just as its result is fetched.
        for _ in range(_MOST_ATTEMPTS):
            future = self._attempt(call)
            error = future.exception()
            if error is None or isinstance(error, TaskError):
                break
        who = f"A worker of the cluster at {self._scheduler.address}"
        if isinstance(error, TaskError):
            raise error.__cause__ or error
        if isinstance(error, ImportError | AttributeError):
            _check_versions(who, error)
        if error:
            raise ClusterError(
                f"The cluster at {self._scheduler.address} failed {_MOST_ATTEMPTS} times to run "
                f"a task ({type(error).__name__}). The workers' logs say why."
            )
        found, result = future.result()
        _check_versions(who, found)
        return pickle.loads(result)

    def _attempt(self, call: bytes) -> Future[Any]:
        """Submit the call, and return its future once that is done."""
        self._raise_if_ended()
        try:
            future = self._dask.submit(pickle.loads, call)
        except Exception:
            raise self._scheduler.lost() from None
        wait([future, self._ended], TASK_WAIT_SECONDS, FIRST_COMPLETED)
        if future.cancelled():
            self._end(self._scheduler.lost())
        elif not future.done():
            late = (
                f"The cluster at {self._scheduler.address} has kept a task for "
                f"{TASK_WAIT_SECONDS / 60:g} minutes. Its workers are stuck, or have other jobs."
            )
            self._end(ClusterError(late))
        self._raise_if_ended()
        return future

    def _raise_if_ended(self) -> None:
        if self._ended.done():
            self._ended.result()


def _check_versions(who: str, found: Versions | BaseException) -> None:
    """Raise unless a machine's answer to `versions` is the same as ours."""
    if isinstance(found, BaseException):
        raise ClusterError(
            f"{who} has no Cutcard, or another version ({_in_words(found)}). {_SAME_EVERYWHERE}"
        )
    for name, ours in versions().items():
        if found.get(name) != ours:
            raise ClusterError(
                f"{who} has {name} {found.get(name)}, and this command has {ours}. "
                + _SAME_EVERYWHERE
            )


def _in_words(error: BaseException) -> str:
    """Return an error's message on one line, without the connection object that Dask names."""
    message = re.sub(r"^in <.*>: ", "", " ".join(str(error).split()))
    return message[:_MOST_QUOTED].rstrip(".") or type(error).__name__
