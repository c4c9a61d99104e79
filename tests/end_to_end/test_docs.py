"""The manual's `python` and `sh` examples run as they stand, beside a fresh copy of the demo."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from catalog.reference import reference_page

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh|toml [\w.-]+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_the_examples_run(page, demo, command, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for kind, text in EXAMPLE.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "tapelake", "other programs go in a `console` block"
                stated = re.search(r"# exits (\d)", line)
                command(*arguments, status=int(stated[1]) if stated else 0)
        else:
            Path(kind.split()[1]).write_text(text, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([\w./-]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_dataset_reference_is_current():
    assert (ROOT / "docs/datasets.md").read_text("utf-8") == reference_page()
