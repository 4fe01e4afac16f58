"""A sweep with tags, from the form to its table, on a service with a worker."""

import pytest
from playwright.sync_api import expect

from harness.workload import QUICK
from tests.support.browsing import IMAGE, card, download_csv, drop, fits_a_phone, rows, visit
from tests.support.live import frames
from tests.support.programs import serving

TAGS = [IMAGE, "a, b"]


@pytest.mark.slow
def test_a_sweep_is_one_entry_with_one_table_and_is_found_by_its_tag(page, tmp_path):
    with serving(tmp_path, ICER_DEVICE="cpu", ICER_HELPER_PROCESSES="1") as (http, _):
        visit(page, http)
        drop(page, frames())
        page.get_by_label("Tags", exact=True).fill(f'{IMAGE}, "a, b"')
        page.get_by_text("Training options").click()
        for option in ("pretrain_epochs", "epochs", "steps_per_epoch"):
            page.get_by_label(option, exact=True).fill(str(QUICK[option]))
        page.get_by_text("Sweep several values").click()
        page.get_by_label("Numbers of clusters").fill("2-3, 500")
        page.get_by_label("Seeds", exact=True).fill("0, 7")
        page.get_by_role("button", name="Start 6 jobs").click()
        expect(card(page, "Find the clusters").get_by_role("alert")).to_contain_text("500")
        assert http.get("/jobs").json()["jobs"] == []

        page.get_by_label("Numbers of clusters").fill("2-3")
        page.get_by_role("button", name="Start 4 jobs").click()
        sort = page.get_by_role("button", name="Sort by n_clusters")
        sort.press("Enter")
        sort.press("Enter")
        expect(page.locator(".facts")).to_contain_text("4 succeeded")
        expect(sort).to_be_focused()

        [group] = http.get("/groups").json()["groups"]
        assert (group["tags"], group["grid"]) == (TAGS, {"n_clusters": [2, 3], "seed": [0, 7]})
        table, order = http.get(f"/groups/{group['id']}/table").json(), [2, 3, 0, 1]
        shown = rows(page, "Jobs of the group")
        assert [cells[:5] for cells in shown[1:3]] == [
            *(["4", "3", "7", "succeeded", "3"], ["1", "2", "0", "succeeded", "2"])
        ]
        stabilities = [table["rows"][i]["stability"] for i in order]
        assert [float(cells[5]) for cells in shown] == pytest.approx(stabilities, abs=0.006)
        agreement = [float(cell) for cell in rows(page, "ARI of each pair")[0][1:]]
        assert agreement == pytest.approx([table["agreement"][2][i] for i in order], abs=0.006)
        assert [row["job_id"] for row in download_csv(page, "Download table.csv")] == group["jobs"]

        entries = card(page, "Jobs").get_by_role("link")
        expect(entries).to_contain_text(["Sweep of n_clusters, seed"])
        page.get_by_label("Filter by tag").fill("a")
        expect(entries).to_have_count(0)
        page.get_by_role("button", name="a, b", exact=True).click()
        expect(entries).to_have_count(1)
        assert fits_a_phone(page)

        page.get_by_role("cell", name="succeeded").first.click()
        expect(page.locator("main h1")).to_contain_text("n_clusters=3 seed=0")
        expect(page.get_by_role("group", name="Its tags").get_by_role("button")).to_have_text(TAGS)
        page.get_by_role("link", name="Its group").click()
        page.get_by_role("button", name="Delete group").click()
        expect(page.get_by_role("heading", name="New job")).to_be_visible()
        assert http.get("/jobs").json()["jobs"] == []
