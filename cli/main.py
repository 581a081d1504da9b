"""The entry point: signals, standard streams, and errors that nothing else expects."""

import gc
import io
import os
import signal
import sys


def _hide_repeated_disk_error(unraisable: "sys.UnraisableHookArgs") -> None:
    """Print an error in a finaliser, unless it is an OSError.

    On a full disk, a library's half-written file fails once more as it is thrown away.
    """
    if not isinstance(unraisable.exc_value, OSError):
        sys.__unraisablehook__(unraisable)


def _report_crash(error: Exception) -> None:
    from service.core.logs import error_fields, report

    summary = f"Cutcard failed unexpectedly ({type(error).__name__}), and did not finish."
    report("error", "error", summary, **error_fields(error))


def main() -> None:
    if sys.stdout is None:
        print("Error: standard output is closed.", file=sys.stderr)
        sys.exit(2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwind on a kill as on Ctrl-C, so that scratch files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.unraisablehook = _hide_repeated_disk_error
    # Loading and bulk work make millions of objects, and hardly any cycles to collect.
    gc.set_threshold(100_000, 10, 10)
    try:
        from cli.run import run  # Loading takes long enough to be interrupted.

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("Interrupted before the end. It is safe to run the command again.", file=sys.stderr)
        status = 128 + signal.SIGINT
    except Exception as error:
        _report_crash(error)
        status = 2  # Python's own status would be 1, which means findings.
    try:
        sys.stdout.flush()
    except OSError:
        # `run` has dealt with it, but Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Or Python would search all that is loaded for cycles, just before it ends.
    sys.exit(status)
