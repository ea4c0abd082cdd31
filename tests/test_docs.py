"""The manual's examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[1] / "docs" / "researchers.md").read_text("utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_python_example(capsys):
    exec(example("python"), {})
    assert "better than the cohort's mean" in capsys.readouterr().out


@pytest.mark.skipif(os.name == "nt", reason="the example is for a POSIX shell")
def test_the_shell_example(tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", example("sh")], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    assert (tmp_path / "answers.csv").read_text().startswith("patient_id,eye,probability,decision")
