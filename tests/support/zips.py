"""Read a zip that the dashboard sent, as its receiver would."""

import csv
import html
import io
import json
import re
from zipfile import ZipFile

# Hashes, signatures, pictures, random ids and microseconds, in which any short text can turn up.
_NOISE = re.compile(r"[A-Za-z0-9+/]{40,}=*|\b[0-9a-f]{6,}\b|\b[A-Z]-[0-9A-Z]{8}\b|\.\d{6}Z")


class Unpacked(dict):
    """The text of each file, by its name."""

    def __init__(self, page):
        assert page.response.mimetype == "application/zip", page.text
        with ZipFile(io.BytesIO(page.response.data)) as archive:
            names = archive.namelist()
            super().__init__((name, archive.read(name).decode("utf-8-sig")) for name in names)
        assert len(self) == len(names)

    def words(self, name):
        """What a page says."""
        markup = re.sub("<style>.*?</style>", "", self[name], flags=re.DOTALL)
        return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())

    def rows(self, name, *columns):
        rows = csv.DictReader(io.StringIO(self[name]))
        return [tuple(row[column] for column in columns) for row in rows]

    def lines(self, name):
        return list(map(json.loads, self[name].splitlines()))

    def mentions(self, *texts):
        """Each of these texts that is in a file, or in its name, with that name."""
        return [
            (name, text)
            for name, content in self.items()
            for text in texts
            if text in name + _NOISE.sub("", content)
        ]
