"""Files that staff upload, kept with their options from the dry run to the import."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import msgspec
from filelock import FileLock
from msgspec import Struct

from domain.errors import CutcardError, InputError, UnknownError
from importers.files.text import read_encoding
from importers.files.toml_files import read_toml
from importers.mappings.loading import load_mapping
from importers.parsing.amounts import Mark
from importers.parsing.times import Order, read_zone
from importers.reading import Options
from importers.rulesets.loading import shipped_names
from importers.rulesets.schedule import load_rules
from service.core.free_text import read_id
from service.core.home import Home
from service.jobs.jobs import JOBS_FOLDER, Job, State
from service.jobs.wording import for_the_upload_form
from service.sources.saved import options_for

MAX_UPLOAD_BYTES = 256_000_000
PARTS = ("file", "rules", "mapping", "seeds")  # The form's fields for files. Each has a folder.

_MAX_NAME_BYTES = 200
_KEPT_SECONDS = 24 * 3600
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)", re.I)
_NO_SUCH_UPLOAD = (
    "There is no such upload on this server. An upload is kept for a day, by the server that "
    "received it. If there are several servers, this request may have reached another one. "
    "You can upload the file again: nothing is recorded twice."
)


class SentFile(NamedTuple):
    """A file as the browser sent it."""

    name: str
    content: IO[bytes]


class FormOptions(Struct):
    """The options of `import` as they were typed in the form, and the name of the file."""

    ruleset: str | None = None
    source: str | None = None
    timezone: str | None = None
    mark: Mark | None = None
    order: Order | None = None
    encoding: str | None = None
    currency: str | None = None
    game: str | None = None
    extract: bool = False
    file: str = ""


class Upload(Job):
    """A job whose folder also holds the uploaded files and their options."""

    @property
    def form_options(self) -> FormOptions:
        try:
            return msgspec.json.decode((self.folder / "said.json").read_bytes(), type=FormOptions)
        except (FileNotFoundError, msgspec.DecodeError):
            raise UnknownError(_NO_SUCH_UPLOAD) from None

    @property
    def file(self) -> Path:
        return self.folder / "file" / self.form_options.file

    @property
    def seeds(self) -> Path | None:
        return next(self.folder.glob("seeds/*"), None)

    def known_state(self) -> State:
        """Return the state, or raise `UnknownError` if the upload has gone."""
        if state := self.state():
            return state
        raise UnknownError(_NO_SUCH_UPLOAD)

    def options(self, home: Home) -> Options:
        """Return the form's options, completed from the saved source that it names."""
        form, mapping = self.form_options, next(self.folder.glob("mapping/*"), None)
        given = Options(
            source=form.source,
            mapping=load_mapping(mapping) if mapping else None,
            zone=read_zone(form.timezone) if form.timezone else None,
            mark=form.mark,
            order=form.order,
            encoding=read_encoding(form.encoding) if form.encoding else None,
            currency=form.currency,
            games=[name.strip() for name in form.game.split(",")] if form.game else (),
            extract=form.extract,
        )
        options = options_for(home, given)
        ruleset = self._rules_file() or form.ruleset
        return replace(options, rules=load_rules(ruleset, options.zone)) if ruleset else options

    def in_words(self, message: object) -> str:
        """Reword a message, naming files as they were sent and options as the form does."""
        text = str(message)
        for part in PARTS:
            text = text.replace(f"{self.folder / part}{os.sep}", "")
        return for_the_upload_form(text).encode(errors="replace").decode()

    def _rules_file(self) -> str | None:
        """Return the uploaded rules file that no other names.

        They may name only each other and the shipped games, and never a file on the server.
        """
        files = {path.name: path for path in self.folder.glob("rules/*")}
        named = {name for path in files.values() for name in _rulesets_named_in(path)}
        if unknown := sorted(named - files.keys() - set(shipped_names())):
            raise InputError(f"The rules name {unknown[0]!r:.100}, so upload that with them.")
        roots = sorted(files.keys() - named)
        if files and len(roots) != 1:
            raise InputError("Upload one ruleset, or one schedule with the rulesets that it names.")
        return str(files[roots[0]]) if files else None


def _rulesets_named_in(path: Path) -> list[str]:
    """Return what a rules file extends or schedules. Its form has not been checked yet."""
    settings = read_toml(path)
    names = [settings.get("extends")]
    if isinstance(schedule := settings.get("schedule"), list):
        names += [term.get("ruleset") for term in schedule if isinstance(term, dict)]
    return [str(name) for name in names if name is not None]


def upload_named(home: Home, id_: str) -> Upload:
    try:
        return Upload(home.path, read_id(id_, "U"))
    except InputError:
        raise UnknownError(_NO_SUCH_UPLOAD) from None


class UnfinishedUpload(NamedTuple):
    id: str
    options: FormOptions
    state: State


def unfinished(home: Home) -> list[UnfinishedUpload]:
    """List the uploads not yet imported, latest first, and remove those left for a day."""
    found = []
    for folder in (home.path / JOBS_FOLDER).glob("U-*"):
        upload = Upload(home.path, folder.name)
        with suppress(FileNotFoundError, UnknownError):
            age = time.time() - folder.stat().st_mtime
            if age > _KEPT_SECONDS and not upload.is_running():
                upload.remove()
                continue
            state = upload.known_state()
            if (state.step, state.status) != ("import", "done"):
                found.append((age, UnfinishedUpload(upload.name, upload.form_options, state)))
    return [listed for _, listed in sorted(found, key=lambda pair: pair[0])]


def receive(
    home: Home, id_: str, files: Mapping[str, Sequence[SentFile]], form: FormOptions, by: str
) -> None:
    """Keep the files and start their dry run. Do nothing if the same was sent under this id."""
    upload = upload_named(home, id_)
    if len(files["file"]) != 1:
        raise InputError("Choose one file to import.")
    if files["rules"] and form.ruleset:
        raise InputError("Choose a game or upload rules, not both.")
    digest, digest_file = _digest_of(files, form), upload.folder / "digest"
    upload.folder.parent.mkdir(mode=0o700, exist_ok=True)
    # A form that is sent twice waits until its first upload is whole, on any server of this folder.
    with FileLock(upload.folder.parent / "receiving.lock"):
        if not upload.folder.exists():
            _save(home, upload, files, form)
            digest_file.write_text(digest)
            upload.start("dry-run", by)
        elif not digest_file.exists() or digest_file.read_text() != digest:
            raise InputError("This form was sent before, with another file or other options.")


def _digest_of(files: Mapping[str, Sequence[SentFile]], form: FormOptions) -> str:
    """Hash all that the form sent, to tell a retry from another upload under the same id."""
    digest = hashlib.sha256(msgspec.json.encode(form))
    for part in PARTS:
        for sent in files[part]:
            digest.update(msgspec.json.encode([part, _safe_name(sent.name)]))
            while block := sent.content.read(2**20):
                digest.update(block)
            sent.content.seek(0)
    return digest.hexdigest()


def _save(
    home: Home, upload: Upload, files: Mapping[str, Sequence[SentFile]], form: FormOptions
) -> None:
    """Write the files and options to the upload's folder. Keep nothing if an option is wrong."""
    upload.make_folder()
    try:
        for part in PARTS:
            (upload.folder / part).mkdir(exist_ok=True)
            for sent in files[part]:
                with (upload.folder / part / _safe_name(sent.name)).open("wb") as saved:
                    shutil.copyfileobj(sent.content, saved)
        form.file = _safe_name(files["file"][0].name)
        (upload.folder / "said.json").write_bytes(msgspec.json.encode(form))
        upload.options(home)
    except (CutcardError, ValueError, OSError) as error:
        upload.remove()
        raise InputError(upload.in_words(error)) from None


def start_next_step(upload: Upload, step: str, by: str) -> None:
    """Start the import after a finished dry run, or run a step again that did not finish."""
    state = upload.known_state()
    if (state.step, state.status, step) == ("dry-run", "done", "import"):
        upload.start("import", by)
    elif state.step == step and state.status in ("failed", "interrupted"):
        upload.start(state.step, by)


def _safe_name(sent: str) -> str:
    """Return the name in a form that is safe as a file's, on Windows too."""
    name = PurePosixPath(sent.replace("\\", "/")).name
    name = "".join(
        letter if letter.isprintable() and letter not in '<>:"|?*' else "_" for letter in name
    )
    name = name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").strip().rstrip(". ")
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name or "upload"
