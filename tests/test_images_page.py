import io
import zipfile

from playwright.sync_api import expect

import browser
from arcuate import api
from arcuate.present import image_wording


def test_from_a_zip_of_maps_to_an_explained_answer(page, app):
    def tab(name):
        page.get_by_role("tab", name=name, exact=True).click()
        browser.settle(page)

    files = api.example_images(40, seed=3) | {"broken.npz": b"PK not a map"}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    images = api.read_images(files)
    model = api.train_images(images, "svm")

    browser.go(page, "Images")
    browser.upload(page, {"name": "maps.zip", "mimeType": "application/zip", "buffer": packed.getvalue()})
    browser.press(page, "Read the images")
    expect(page.get_by_text(f"{len(images)} thickness maps of")).to_contain_text("Simulated data")
    tab("One image")
    expect(page.get_by_text("none is shipped")).to_be_visible()
    tab("Train")
    page.get_by_text("SVM", exact=True).click()
    browser.settle(page)
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_text("This model was trained on simulated data")).to_be_visible()
    tab("One image")
    answer = api.explain_image(model, images, images.table["file"].iloc[0]).answer
    expect(page.get_by_role("heading", name=image_wording.answer(model.card, answer))).to_be_visible()
    expect(page.get_by_text("Occlusion", exact=True)).to_be_visible()
    tab("Errors and shortcuts")
    expect(page.get_by_text("The worst errors")).to_be_visible()

    stranger = app[2].new_page()
    stranger.goto(f"{app[0]}/images")
    expect(stranger.get_by_role("button", name="Forget the images")).to_be_disabled()
    stranger.close()
    tab("Load")
    browser.press(page, "Forget the images")
    expect(page.get_by_text("thickness maps of")).to_have_count(0)
