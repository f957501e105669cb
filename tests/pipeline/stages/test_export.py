from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from coatt.pipeline import Store

from ...conftest import refusal, run


def test_each_ad_gets_a_file_of_its_own_in_pixels(ads, extract, put):
    Image.open(ads / "b.jpg").resize((300, 100)).save(ads / "a.png")
    put("ads/cars/ad.v1.jpg", 10)
    run(*extract(ads))
    for _ in range(2):
        run("coatt", "export", "--feats", "feats.h5", "--out", "out", "--seed", 1)
    table, store = pd.read_json("out/ads.json", orient="index"), Store("feats.h5")
    assert table.file.tolist() == ["a.jpg.npz", "a.png.npz", "b.npz", "c.npz", "cars/ad.v1.npz"]
    assert all(splits.count("test") == 1 for splits in table.splits)
    with np.load("out/a.png.npz", allow_pickle=False) as found:
        assert set(found) == {"x", "bbox", "num_bbox", "image_h", "image_w"} and found["x"].dtype == np.float32
        assert [found[name].item() for name in ("num_bbox", "image_h", "image_w")] == [70, 100, 300]
        np.testing.assert_array_equal(found["x"], store.read("features", [1])[0])
        np.testing.assert_allclose(found["bbox"], store.read("boxes", [1])[0] * [300, 100, 300, 100], rtol=1e-6)

    assert "is no export" in refusal("coatt", "export", "--feats", "feats.h5", "--out", ads)
    Path("out/other.npz").touch()
    assert "other.npz" in refusal("coatt", "export", "--feats", "feats.h5", "--out", "out")
