"""A result's tables are the same as commands, in its folder and over HTTP."""

from pathlib import Path

from icer import Client
from tests.support.live import KEY


def test_each_table_is_the_same_on_a_job_on_its_folder_and_over_http(icer, live):
    icer("status", live.job_id, "--out=fit")
    commands = {
        "resolutions": ["resolutions", "{}"],
        "characteristics": ["characteristics", "{}"],
        "clusters": ["table", "{}", "clusters"],
    }
    for route, command in commands.items():
        served = live.http.get(f"{live.address}/{route}?format=csv").content
        for source in (live.job_id, "fit"):
            arguments = [word.format(source) for word in command]
            assert icer(*arguments, f"--out={route}.csv").exit_code == 0
            assert Path(f"{route}.csv").read_bytes() == served
        assert route == "clusters" or Path(f"fit/{route}.csv").read_bytes() == served

    with Client(live.url, KEY) as client:
        job = client.job(live.job_id)
        assert job.resolutions()[job.n_clusters].tolist() == job.labels().label.tolist()
        assert {*job.characteristics().annotation} == {"site", "batch"}
