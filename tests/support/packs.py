"""Read a pack, and write it again as a stranger or a dishonest operator would."""

import json
import zlib
from hashlib import sha256
from pathlib import Path
from zipfile import ZipFile

from service.pack.archive import Member, zip_chunks


class Unpacked:
    """A pack's `files` by name, and its list of `contents` as plain JSON."""

    def __init__(self, path):
        with ZipFile(path) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        text = self.files["contents.txt"].decode().rpartition("\n\n")[0]
        self.contents = json.loads(text.partition("\n")[2])

    def lines(self, name):
        return [json.loads(line) for line in self.files[name].splitlines()]

    @property
    def sampled(self):
        return [each["round"] for each in self.contents["sample"]]

    def sign(self, signer, first_line="cutcard-pack/1"):
        """List the files as they are now, and sign the list."""
        del self.files["contents.txt"]
        self.contents["files"] = [
            {"name": name, "bytes": len(data), "sha256": sha256(data).hexdigest()}
            for name, data in self.files.items()
        ]
        note = signer.sign(f"{first_line}\n{json.dumps(self.contents)}\n")
        self.files["contents.txt"] = note.encode()
        return self

    def save(self, name="forged.zip"):
        members = [
            Member(name, len(data), zlib.crc32(data), lambda data=data: [data])
            for name, data in self.files.items()
        ]
        Path(name).write_bytes(b"".join(zip_chunks(members)))
        return name
