"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def examples(language):
    found = {
        path.name: "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)) for path, text in PAGES.items()
    }
    return [pytest.param(code, id=name) for name, code in found.items() if code and name != "README.md"]


@pytest.mark.parametrize("code", examples("python"))
def test_the_python_examples(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("code", examples("sh"))
def test_the_shell_examples(code, tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", code], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    for name in re.findall(r"(?:>|--out) (\S+)", code):
        assert (tmp_path / name).stat().st_size


def test_links():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            headings = re.findall(r"^#+ (.*)", PAGES.get(page, ""), re.MULTILINE)
            assert page.exists(), (path, target)
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
