"""The recipes of a stored data set, with some steps overruled."""

import numpy as np

from harness.workload import npz


def test_an_overruled_step_changes_those_that_follow_from_it(http):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(0, 0.6, (60, 1)) * rng.lognormal(2, 1, 200))
    files = {"file": ("data.npz", npz({"view_0": counts, "view_1": rng.normal(size=(60, 4))}))}
    dataset = http.post("/datasets", files=files).json()
    address = f"/datasets/{dataset['id']}/recipes"

    defaults = http.get(address).json()["recipes"]
    assert defaults == [preview["recipe"] for preview in dataset["previews"]]
    assert (defaults[0]["kind"], defaults[0]["transform"]) == ("counts", "logs")
    first, second = http.get(address, params={"view_kinds": "view_0=continuous"}).json()["recipes"]
    assert (first["kind"], first["transform"], second) == ("continuous", "none", defaults[1])

    refusal = http.get(address, params={"view_transforms": '{"view_1": "logs"}'})
    assert (refusal.status_code, "negative values" in refusal.json()["detail"]) == (422, True)
    http.delete(f"/datasets/{dataset['id']}")
    assert http.get(address).status_code == 404
