"""Redraw the README's pictures. They show the example patient, and summaries of public cohorts."""

from common import empty_home
from playwright.sync_api import expect

import browser

with empty_home() as home, browser.server(home) as (url, _), browser.chromium() as chromium:
    page = chromium.new_page(viewport={"width": 1366, "height": 1150})

    def shoot(name):
        page.mouse.move(0, 0)
        page.wait_for_timeout(1500)
        page.screenshot(path=browser.ROOT / "docs" / "images" / f"{name}.png")

    page.goto(url)
    browser.press(page, "Load an example")
    expect(page.get_by_text("MD in 5 years").first).to_be_visible()
    shoot("patient")
    browser.go(page, "Cohort")
    page.get_by_text("Public", exact=True).click()
    page.get_by_text("Kim 2017", exact=True).click()
    browser.settle(page)
    browser.press(page, "Load this cohort")
    browser.go(page, "Train")
    browser.train(page, "Diagnosis")
    shoot("train")
    browser.go(page, "Thresholds")
    shoot("thresholds")
