"""Write a workbook to an open file. The library that makes one needs a folder to work in."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO

from service.core.home import scratch_folder


def write_saved(file: IO[bytes], save: Callable[[Path], object]) -> None:
    """Have `save` write to a scratch path, and copy the result to `file`."""
    with scratch_folder() as folder:
        save(path := folder / "workbook.xlsx")
        with path.open("rb") as saved:
            shutil.copyfileobj(saved, file)
