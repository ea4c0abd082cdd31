import errno
import io
import json
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from arcuate import api
from arcuate.store import format as stored
from arcuate.store.jobs import Job

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_format_1_model_always_opens_whole():
    """Never regenerate this fixture: it stands for what users have stored."""
    model = api.load_model(FIXTURES / "format-1")
    expected = pd.read_csv(FIXTURES / "format-1.csv")
    result = api.predict(model, expected.drop(columns=["probability", "decision"]))
    assert result["probability"].tolist() == pytest.approx(expected["probability"].tolist(), abs=1e-5)
    assert result["decision"].tolist() == expected["decision"].tolist()
    assert (model.card.cutoffs.low, model.card.cutoffs.high) == (0.2, 0.7)
    assert api.thresholds(model).coverage.total == 80


def test_export_and_import_keep_the_answers_and_drop_the_scores(diagnosis_model, diagnoses, empty_home):
    data = api.export_model(diagnosis_model)
    assert not [name for name in zipfile.ZipFile(io.BytesIO(data)).namelist() if "scores" in name]
    imported = api.import_model(data)
    pd.testing.assert_frame_equal(api.predict(imported.card.id, diagnoses), api.predict(diagnosis_model, diagnoses))
    assert [card.id for card in api.list_models()] == ["iop-reduction", "md-forecast", imported.card.id]
    api.delete_model(imported.card.id)
    assert len(api.list_models()) == 2


def test_an_import_writes_nothing_but_the_model(pressure_model, empty_home):
    buffer = io.BytesIO(api.export_model(pressure_model.with_card(id="iop-reduction")))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("../../stray.txt", "text")
    folder = empty_home / "models" / api.import_model(buffer.getvalue()).card.id
    assert {path.parent for path in empty_home.parent.rglob("*") if path.is_file()} == {folder}


def test_bad_archives_are_refused(pressure_model, empty_home):
    misfit = replace(pressure_model, weights=pressure_model.weights | {"linear": pressure_model.weights["blend"]})
    for data in (b"not a zip", api.export_model(pressure_model)[:-200], api.export_model(misfit)):
        with pytest.raises(api.InputError, match="damaged"):
            api.import_model(data)


def test_damage_and_newer_formats_are_named(pressure_model, tmp_path):
    stored.save(pressure_model, tmp_path)
    next(tmp_path.glob("weights-*")).write_bytes(b"oops")
    with pytest.raises(api.InputError, match="weights do not match"):
        api.load_model(tmp_path)
    (tmp_path / "card.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(api.InputError, match="newer Arcuate"):
        api.load_model(tmp_path)


@pytest.mark.parametrize("writes", range(3))
def test_a_save_that_fails_at_any_point_leaves_the_old_model(
    pressure_model, diagnosis_model, tmp_path, monkeypatch, writes
):
    stored.save(pressure_model, tmp_path)
    allowed = iter(range(writes))

    def fsync(_):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(api.InputError, match="No space left"):
        stored.save(diagnosis_model, tmp_path)
    assert api.load_model(tmp_path).card == pressure_model.card


def test_saving_touches_no_other_file(pressure_model, pressures, tmp_path):
    (tmp_path / "card.json").write_text('{"mine": true}')
    with pytest.raises(api.InputError, match="not a model"):
        api.train(pressures, "iop-reduction", out=tmp_path)
    assert (tmp_path / "card.json").read_text() == '{"mine": true}'


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_stored_files_are_private(pressure_model, tmp_path):
    stored.save(pressure_model, tmp_path / "model")
    assert {path.stat().st_mode & 0o077 for path in [tmp_path / "model", *(tmp_path / "model").iterdir()]} == {0}


def test_a_cancelled_job_stops_and_stores_nothing(pressures, empty_home):
    begun = threading.Event()

    def work(progress):
        return api.train(pressures, "iop-reduction", repeats=50, progress=lambda share: (begun.set(), progress(share)))

    with ThreadPoolExecutor(1) as executor:
        job = Job(executor, "", work)
        begun.wait()
        job.cancel()
        failing = Job(executor, "", lambda _: api.train(pressures, "diagnosis"))
    assert job.cancelled
    assert job.share < 0.5
    assert len(api.list_models()) == 2
    assert "cannot support" in failing.error
