from pathlib import Path

import pytest

from coatt.data.labels.ids import Matcher
from coatt.pipeline import CoattError


def match(names, ids, table="labels.csv"):
    """The id that each name gets among the ads of ads/, or None."""
    keys = Matcher(dict.fromkeys(ids, ""), Path("ads")).match(names, Path(table))
    return [keys[name] if keys[name] in ids else None for name in names]


@pytest.mark.parametrize(
    ("names", "ids", "expected"),
    [
        (
            ["0\\1.jpg", "2.jpg", "9/2.jpg", "/home/me/ads/1/1.jpg"],
            ["0/1.jpg", "1/1.jpg", "1/2.jpg"],
            ["0/1.jpg", "1/2.jpg", None, "1/1.jpg"],
        ),
        (["A.JPG", "a", "./a.jpg", "a.jpg", "C:\\old\\b.jpg"], ["a.jpg", "b.jpg"], ["a.jpg"] * 4 + ["b.jpg"]),
        (["a.jpg", "A.jpg"], ["a.jpg", "A.jpg"], ["a.jpg", "A.jpg"]),
        (["0/1.jpg", "1/2.jpg"], ["1.jpg", "2.jpg"], ["1.jpg", "2.jpg"]),  # folders that were flattened
        # The other image of the same name is missing.
        (["1.jpg", "beer/1.jpg"], ["1.jpg"], ["1.jpg", None]),
        (["1.jpg", "beer/1.jpg"], ["beer/1.jpg"], [None, "beer/1.jpg"]),
        (["2.jpg", "beer/1.jpg"], ["1.jpg", "2.jpg"], ["2.jpg", None]),
        (["beer/1.jpg"], ["1.jpg", "Beer/2.jpg"], [None]),
        (["ads/beer/1.jpg", "ads/2.jpg"], ["1.jpg", "2.jpg"], [None, "2.jpg"]),
        (["D:/x/beer/1.jpg", "D:/x/2.jpg"], ["1.jpg", "2.jpg"], [None, "2.jpg"]),
    ],
)
def test_a_name_fits_the_ad_that_it_means_or_none(names, ids, expected):
    assert match(names, ids) == expected


def test_a_table_in_a_subfolder_is_about_that_subfolder():
    ids = ["1.jpg", "2.jpg", "beer/1.jpg", "cars/3.jpg"]
    names = ["1.jpg", "2.jpg", "3.jpg", "cars/3.jpg", "../2.jpg", "beer/1.jpg"]
    assert match(names, ids, "ads/beer/said.csv") == ["beer/1.jpg", None, None, "cars/3.jpg", "2.jpg", "beer/1.jpg"]
    assert match(["1.jpg", "3.jpg"], ids, "ads/labels/said.csv") == ["1.jpg", "cars/3.jpg"]


def test_a_table_above_the_folder_does_not_give_it_its_neighbours_labels():
    Path("1.jpg").write_text("another image")
    assert match(["1.jpg", "ads/2.jpg", "other/3.jpg"], ["1.jpg", "2.jpg", "3.jpg"]) == [None, "2.jpg", None]


@pytest.mark.parametrize(("names", "ids"), [(["1.jpg"], ["0/1.jpg", "1/1.jpg"]), (["0/1.jpg", "1/1.jpg"], ["1.jpg"])])
def test_what_is_ambiguous_is_refused(names, ids):
    with pytest.raises(CoattError, match="ambiguous"):
        match(names, ids)
