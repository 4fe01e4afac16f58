"""An AnnData with something in every slot."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse


def rich_cells(table):
    (n, width), rng = table.shape, np.random.default_rng(len(table))
    obs = {
        "passed": rng.random(n) < 0.5,
        "n_genes": rng.integers(0, 99, n, np.int32),
        "grade": pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
    }
    data = anndata.AnnData(
        table.to_numpy(),
        pd.DataFrame(obs, table.index),
        pd.DataFrame({"variable": np.arange(width) < 2}, table.columns),
        uns={"pca": {"variance": np.arange(2.0)}},
        obsm={"X_pca": rng.normal(size=(n, 2))},
        varm={"PCs": np.ones((width, 2))},
        layers={"counts": sparse.csr_matrix(rng.poisson(1, (n, width)))},
        obsp={"distances": sparse.csr_matrix(rng.poisson(0.1, (n, n)).astype(float))},
        varp={"correlation": np.eye(width)},
    )
    data.raw = data
    return data


def assert_whole(found, given):
    pd.testing.assert_frame_equal(found.obs.iloc[:, : given.obs.shape[1]], given.obs)
    pd.testing.assert_frame_equal(found.var, given.var)
    np.testing.assert_equal({key: found.uns[key] for key in given.uns}, dict(given.uns))
    pairs = [(found.X, given.X), (found.raw.X, given.raw.X)]
    for slot in ("layers", "obsm", "obsp", "varm", "varp"):
        pairs += [(getattr(found, slot)[key], value) for key, value in getattr(given, slot).items()]
    for pair in pairs:
        dense = (x.toarray() if sparse.issparse(x) else x for x in pair)
        np.testing.assert_array_equal(*dense, strict=True)
