"""The same jobs through the library, the command line and the page; then at larger sizes, with peak memory."""

import subprocess
import sys
import threading
import time

import numpy as np
import psutil
from common import GRAPE, empty_home, heading, row, run, seconds
from playwright.sync_api import expect

import browser
from arcuate import api
from arcuate.cohort.entry import example_patient
from arcuate.cohort.write import write_csv


def watch(pid):
    """A list whose one entry is kept at the process's peak memory, in MB."""
    peak, process = [0], psutil.Process(pid)

    def poll():
        try:
            while True:
                peak[0] = max(peak[0], process.memory_info().rss // 2**20)
                time.sleep(0.02)
        except psutil.Error:
            return

    threading.Thread(target=poll, daemon=True).start()
    return peak


def command(*arguments):
    def work():
        silenced = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-m", "arcuate", *map(str, arguments)], **silenced) as process:
            peak = watch(process.pid)
        assert process.returncode == 0, arguments
        return peak[0]

    return seconds(work)


def until(page, act, locator):
    """Seconds from an action until its result is on the page."""
    start = time.perf_counter()
    act()
    while not locator.count():
        page.wait_for_timeout(10)
    elapsed = time.perf_counter() - start
    browser.settle(page)
    return elapsed


def pages():
    times = {}
    with empty_home() as home, browser.server(home) as (url, process), browser.chromium() as chromium:
        peak, page = watch(process.pid), chromium.new_page(viewport={"width": 1366, "height": 1100})
        page.goto(url)
        expect(page.get_by_text("Nothing is stored")).to_be_visible()
        browser.settle(page)
        browser.press(page, "Load an example")
        edits = []
        for age in range(50, 59):
            page.get_by_label("Age at the last visit").fill(str(age))
            edits.append(until(page, lambda: page.keyboard.press("Enter"), page.get_by_text(f"Age: {age} years")))
        times["patient"] = float(np.median(edits))
        browser.go(page, "Cohort")
        times["read"] = until(
            page, lambda: page.locator("input[type=file]").set_input_files(GRAPE), page.get_by_text("263 eyes")
        )
        browser.go(page, "Train")
        times["train"] = until(
            page, page.get_by_role("button", name="Train", exact=True).click, page.get_by_text("On new patients")
        )
        times["explain"] = until(
            page, page.get_by_test_id("stSidebarNav").get_by_text("Explain").click, page.get_by_text("leans most")
        )
        page.get_by_role("tab", name="LOFO").click()
        times["lofo"] = until(
            page, page.get_by_role("button", name="Run LOFO").click, page.get_by_text("Download LOFO")
        )
        browser.go(page, "Evaluate")
        page.get_by_role("tab", name="Leaderboard").click()
        times["leaderboard"] = until(
            page, page.get_by_role("button", name="Run the leaderboard").click, page.get_by_text("All ran on")
        )
    return times, peak[0]


def main_job():
    grape, task = api.dataset("grape"), ("--task", "iop-reduction")
    model = api.train(grape, "iop-reduction")

    def patient():
        eye = example_patient()
        return (
            api.predict("iop-reduction", eye),
            api.assess(eye),
            [api.explanation(name, eye) for name in ("iop-reduction", "md-forecast")],
        )

    on_page, peak = pages()
    heading("On GRAPE, seconds", "Library", "Command line", "Page")
    for name, title, work, arguments in [
        ("read", "Read the workbook", lambda: api.read(GRAPE), ("read", GRAPE)),
        ("train", "Train and cross-validate", lambda: api.train(grape, "iop-reduction"), ("train", GRAPE, *task)),
        ("explain", "SHAP for every eye", lambda: api.explain(model, grape), ("explain", "iop-reduction", GRAPE)),
        ("lofo", "LOFO", lambda: api.lofo(grape, "iop-reduction"), ("lofo", GRAPE, *task)),
        ("leaderboard", "Leaderboard", lambda: api.leaderboard(grape, "iop-reduction"), ("leaderboard", GRAPE, *task)),
        ("patient", "One patient's answers", patient, None),
    ]:
        row(title, seconds(work, runs=3)[0], command(*arguments)[0] if arguments else "", on_page[name])
    print(f"\nThe app's peak memory over that path: {peak} MB.")


def sizes():
    heading("Command line: seconds (peak MB)", "320 visits", "32,000", "1,000,000")
    with empty_home() as folder:
        files = [folder / f"{patients}.csv" for patients in (20, 2000, 62_500)]
        for file in files:
            file.write_text(write_csv(api.example("clinic", patients=int(file.stem), seed=7).frame))
        for verb, *rest in (
            ("read",),
            ("forecast",),
            ("assess",),
            ("predict", "iop-reduction"),
            ("train", "--task=iop-reduction"),
        ):
            row(f"`{verb}`", *("{:.1f} ({})".format(*command(verb, *rest, file)) for file in files))
        heading("The progression paper's protocol", "Seconds", "Peak MB")
        files[0].write_text(write_csv(api.example("progression", seed=7).frame))
        for repeats in (200, 10_000):
            row(
                f"{repeats:,} repeats",
                *command("train", files[0], "--task=progression", "--recipe=paper", f"--repeats={repeats}"),
            )


if __name__ == "__main__":
    run(main_job, sizes)
