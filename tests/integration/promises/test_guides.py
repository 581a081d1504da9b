"""Follow the guides for developers in a copy of the source, and run the tests that they print."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import example, page
from tests.support.paths import ROOT

pytestmark = pytest.mark.sqlite  # The copy's tests would share no database with this one.

GUIDES = ["adding-a-side-bet", "adding-a-supplier", "adding-a-report"]


def copy_the_source():
    for package in (marker.parent for marker in ROOT.glob("*/__init__.py")):
        shutil.copytree(package, package.name, ignore=shutil.ignore_patterns("golden"))
    shutil.copy(ROOT / "pyproject.toml", ".")


def save_the_files_of(guide):
    text = page(f"docs/developing/{guide}.md")
    files = dict(re.findall(r"Save as\s`(\S+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL))
    assert any(path.startswith("tests/") for path in files)
    for path, content in files.items():
        Path(path).write_text(content, encoding="utf-8")
    return list(files)


def list_the_report():
    listing = Path("service/reports/kinds/__init__.py")
    listed = "from service.reports.kinds import sources\n_REPORTS = [sources.REPORT,"
    listing.write_text(listing.read_text().replace("_REPORTS = [", listed))


def python(*arguments):
    environment = {**os.environ, "PYTHONPATH": str(Path.cwd())}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_examples_of_the_guides_pass_their_own_tests():
    copy_the_source()
    saved = [path for guide in GUIDES for path in save_the_files_of(guide)]
    list_the_report()
    saved.append("tests/integration/test_example.py")
    Path(saved[-1]).write_text(example("docs/developing/testing.md", "python"), encoding="utf-8")
    modules = [path.removesuffix(".py").replace("/", ".") for path in saved if path.endswith(".py")]
    python("-c", f"import {', '.join(modules)}")
    python("-m", "pytest", *(path for path in saved if path.startswith("tests/")))
