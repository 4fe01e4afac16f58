from playwright.sync_api import expect

from tests.support.browsing import HeldRequest, drop, rows, visit
from tests.support.live import frames


def test_a_name_typed_during_an_upload_outlasts_a_reload_until_a_data_set_has_it(page, http):
    name = page.get_by_label("Name of the data set")
    visit(page, http)
    upload = HeldRequest(page, "**/datasets?draft=true")
    drop(page, frames())
    upload.arrived()
    name.fill("Typed late")
    page.reload()
    expect(name).to_have_value("Typed late")

    drop(page, frames())
    assert len(rows(page, "Views")) == 2
    dataset = http.get("/datasets").json()["datasets"][0]
    http.delete(f"/datasets/{dataset['id']}")
    assert dataset["name"] == "Typed late"
    page.reload()
    expect(name).to_have_value("")

    name.fill("Never used")
    page.get_by_role("link", name="New job").click()
    expect(name).to_have_value("")
