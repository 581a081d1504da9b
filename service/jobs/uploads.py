"""Files that staff upload, kept with their options from the dry run to the import."""

import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import msgspec
from msgspec import Struct

from domain.errors import CutcardError, InputError, UnknownError
from importers.files.text import read_encoding
from importers.files.toml_files import read_toml
from importers.mappings.mapping import load_mapping
from importers.parsing.amounts import Mark
from importers.parsing.times import Order, read_zone
from importers.reading import Options
from importers.rulesets.loading import shipped_names
from importers.rulesets.schedule import load_rules
from service.core.free_text import read_id
from service.core.home import Home
from service.jobs.jobs import JOBS_FOLDER, Job, State
from service.jobs.wording import for_the_upload_form

MAX_UPLOAD_BYTES = 256_000_000
PARTS = ("file", "rules", "mapping", "seeds")

_MAX_NAME_BYTES = 200
_KEPT_SECONDS = 24 * 3600
_A_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)", re.I)
_GONE = "There is no such upload. One is kept for a day."

# Makes a form that is sent twice wait until its first upload is whole.
_RECEIVING = threading.Lock()


class Sent(NamedTuple):
    name: str
    content: IO[bytes]


class Said(Struct):
    """The options of `import`."""

    ruleset: str | None = None
    source: str | None = None
    timezone: str | None = None
    mark: Mark | None = None
    order: Order | None = None
    encoding: str | None = None
    game: str | None = None
    extract: bool = False
    file: str = ""


class Upload(Job):
    @property
    def said(self) -> Said:
        try:
            return msgspec.json.decode((self.folder / "said.json").read_bytes(), type=Said)
        except (FileNotFoundError, msgspec.DecodeError):
            raise UnknownError(_GONE) from None

    @property
    def file(self) -> Path:
        return self.folder / "file" / self.said.file

    @property
    def seeds(self) -> Path | None:
        return next(self.folder.glob("seeds/*"), None)

    def known_state(self) -> State:
        if state := self.state():
            return state
        raise UnknownError(_GONE)

    def options(self) -> Options:
        said, mappings = self.said, list(self.folder.glob("mapping/*"))
        zone = read_zone(said.timezone) if said.timezone else None
        ruleset = self._rules_file() or said.ruleset
        return Options(
            None if ruleset is None else load_rules(ruleset, zone),
            said.source,
            load_mapping(mappings[0]) if mappings else None,
            *(zone, said.mark, said.order),
            read_encoding(said.encoding) if said.encoding else None,
            [name.strip() for name in said.game.split(",")] if said.game else (),
            said.extract,
        )

    def in_words(self, message: object) -> str:
        """With files named as they were sent, and options as the form has them."""
        text = str(message)
        for part in PARTS:
            text = text.replace(f"{self.folder / part}{os.sep}", "")
        return for_the_upload_form(text).encode(errors="replace").decode()

    def _rules_file(self) -> str | None:
        """The one that no other names. None may name a file of the server's."""
        files = {path.name: path for path in self.folder.glob("rules/*")}
        named = set()
        for path in files.values():
            settings = read_toml(path)
            terms = terms if isinstance(terms := settings.get("schedule"), list) else []
            names = [settings.get("extends"), *(x.get("ruleset") for x in terms if type(x) is dict)]
            named |= {str(name) for name in names if name is not None}
        if unknown := sorted(named - files.keys() - set(shipped_names())):
            raise InputError(f"The rules name {unknown[0]!r:.100}, so upload that with them.")
        heads = sorted(files.keys() - named)
        if files and len(heads) != 1:
            raise InputError("Upload one ruleset, or one schedule with the rulesets that it names.")
        return str(files[heads[0]]) if files else None


def upload_named(home: Home, id_: str) -> Upload:
    try:
        return Upload(home.path, read_id(id_, "U"))
    except InputError:
        raise UnknownError(_GONE) from None


def unfinished(home: Home) -> list[tuple[str, Said, State]]:
    """The latest first. Any upload that was left for a day is removed on the way."""
    found = []
    for folder in (home.path / JOBS_FOLDER).glob("U-*"):
        upload = Upload(home.path, folder.name)
        with suppress(FileNotFoundError, UnknownError):
            age = time.time() - folder.stat().st_mtime
            if age > _KEPT_SECONDS and not upload.is_running():
                upload.remove()
            elif ((state := upload.known_state()).step, state.status) != ("import", "done"):
                found.append((age, (upload.name, upload.said, state)))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def receive(home: Home, id_: str, files: Mapping[str, Sequence[Sent]], said: Said, by: str) -> None:
    """Keep the files and start their dry run. Do nothing if the same was sent under this id."""
    upload = upload_named(home, id_)
    if len(files["file"]) != 1:
        raise InputError("Choose one file to import.")
    if files["rules"] and said.ruleset:
        raise InputError("Choose a game or upload rules, not both.")
    digest, digest_file = _digest_of(files, said), upload.folder / "digest"
    with _RECEIVING:
        if not upload.folder.exists():
            _keep(upload, files, said)
            digest_file.write_text(digest)
            upload.start("dry-run", by)
        elif not digest_file.exists() or digest_file.read_text() != digest:
            raise InputError("This form was sent before, with another file or other options.")


def _digest_of(files: Mapping[str, Sequence[Sent]], said: Said) -> str:
    digest = hashlib.sha256(msgspec.json.encode(said))
    for part in PARTS:
        for sent in files[part]:
            digest.update(msgspec.json.encode([part, _file_name(sent.name)]))
            while block := sent.content.read(2**20):
                digest.update(block)
            sent.content.seek(0)
    return digest.hexdigest()


def _keep(upload: Upload, files: Mapping[str, Sequence[Sent]], said: Said) -> None:
    upload.make_folder()
    try:
        for part in PARTS:
            (upload.folder / part).mkdir(exist_ok=True)
            for sent in files[part]:
                with (upload.folder / part / _file_name(sent.name)).open("wb") as kept:
                    shutil.copyfileobj(sent.content, kept)
        said.file = _file_name(files["file"][0].name)
        (upload.folder / "said.json").write_bytes(msgspec.json.encode(said))
        upload.options()
    except (CutcardError, ValueError, OSError) as error:
        upload.remove()
        raise InputError(upload.in_words(error)) from None


def go_on(upload: Upload, step: str, by: str) -> None:
    """To the import once the dry run is done, or again with a step that did not end."""
    state = upload.known_state()
    if (state.step, state.status, step) == ("dry-run", "done", "import"):
        upload.start("import", by)
    elif state.step == step and state.status in ("failed", "interrupted"):
        upload.start(state.step, by)


def _file_name(sent: str) -> str:
    """Return the name in a form that is safe as a file's, on Windows too."""
    name = PurePosixPath(sent.replace("\\", "/")).name
    name = "".join(
        letter if letter.isprintable() and letter not in '<>:"|?*' else "_" for letter in name
    )
    name = name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip().rstrip(". ")
    return f"_{name}" if _A_DEVICE.match(name) else name or "upload"
