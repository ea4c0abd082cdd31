from playwright.sync_api import expect

import browser
import field_files


def click(page, role, name):
    page.get_by_role(role, name=name, exact=True).click()
    browser.settle(page)


def test_from_the_example_to_every_view(page):
    browser.go(page, "Fields")
    browser.press(page, "Load the simulated example")
    expect(page.get_by_text("Simulated data: nothing here")).to_be_visible()
    expect(page.get_by_text("The field is getting worse (8 fields")).to_be_visible()
    expect(page.get_by_text("Greyscale")).to_be_visible()
    for tab, words in (("Change", "Worse than baseline"), ("Rules", "not their vote"), ("Forecast", "at its worst")):
        click(page, "tab", tab)
        expect(page.get_by_text(words)).to_be_visible()
    browser.choose(page, "Baseline field", "6:")
    expect(page.get_by_text("A verdict needs 4 fields, and it has 3.")).to_be_visible()
    click(page, "radio", "Every eye")
    expect(page.get_by_text("of the 180 eyes that could be judged")).to_be_visible()
    click(page, "radio", "Archetypes")
    expect(page.get_by_text("10. Superior altitudinal")).to_be_visible()


def test_exports_are_uploaded_together_and_a_bad_one_shows_no_patient(page):
    browser.go(page, "Fields")
    exports = [field_files.dicom("OS"), field_files.humphrey("OS", "2021-03-01"), b"not a field"]
    browser.upload(page, [{"name": f"{k}", "mimeType": "text/plain", "buffer": data} for k, data in enumerate(exports)])
    expect(browser.metric(page, "VFI")).to_have_text("87%")
    expect(page.get_by_text("Left out 1, because")).to_be_visible()
    expect(page.get_by_text("Unreliable: false positives")).to_be_visible()
    expect(page.get_by_text("Surname")).to_have_count(0)
    page.reload()
    browser.settle(page)
    page.get_by_text("Load fields").click()
    browser.upload(page, {"name": "cut.xml", "mimeType": "text/xml", "buffer": exports[1][:3000]})
    expect(page.get_by_text("holds no visual field that can be read")).to_be_visible()
    expect(browser.metric(page, "VFI")).to_have_count(0)
