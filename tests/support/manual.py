"""Take examples out of the manual."""

import re

from tests.support.paths import ROOT


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(f"```{language}\n(.*?)```", page(name), re.DOTALL)


def example(name, language, nth=0):
    return examples(name, language)[nth]
