"""The shipped weights, and the whole script that makes them, on the tiny networks."""

import numpy as np
import pytest
from click.testing import CliRunner

from coatt.data.labels.annotations import SymbolBox
from coatt.data.labels.splits import fold_of_id
from coatt.data.shipped import weights
from coatt.data.shipped.sentences import ShippedFirst, key_of
from coatt.data.text_files import read_json
from coatt.data.writing.brands import known_brands
from coatt.data.writing.catalogue import standard_catalogue
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.presets import ENCODER
from coatt.extract.runtimes import eight_bits
from coatt.pipeline import Coatt, Store, TrainSettings, train
from fitting import shipped as script
from fitting.constant_files import CREDIT
from fitting.sections import Workshop

REAL = weights.FOLDER


def as_if_pitts(store):
    """Votes for the stored ads, and ads with no image. One in five of all warns of smoking."""
    notes, rng = store.annotations, np.random.default_rng(0)
    for number in range(120):
        ad, like = f"0/{number}.jpg", store.ids[number % 60]
        notes.statements[ad] = list(notes.statements[like])
        box = [*rng.uniform(0, 0.4, 2).tolist(), *rng.uniform(0.6, 1, 2).tolist()]
        notes.symbol_boxes[ad] = [notes.symbol_boxes[like][0]._replace(box=box)]
    for at, ad in enumerate(sorted(notes.statements)):
        notes.topic_votes[ad], notes.sentiment_votes[ad] = [[1 + at % 5 if at % 5 else 34]] * 3, [[1 + at % 4]] * 3
        notes.topics[ad] = "any"
        if not at % 5:
            notes.statements[ad] = [f"I should not smoke because it harms number {at}", "I should rest because I can"]
    return store


def refit(store, folder, monkeypatch):
    folder.mkdir(exist_ok=True)
    monkeypatch.setattr(weights, "FOLDER", folder)
    monkeypatch.setattr(script, "open_store", lambda _: store)
    result = CliRunner().invoke(script.main, ["--feats", "any"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return weights.shipped_for(store.networks)


@pytest.fixture(scope="module")
def refitted(feats, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("shipped")
        return folder, refit(as_if_pitts(Store(feats)), folder, patch)


@pytest.fixture
def in_use(refitted, monkeypatch):
    monkeypatch.setattr(weights, "FOLDER", refitted[0])


def test_what_ships_is_small_credited_and_complete(refitted):
    files = [path for path in REAL.iterdir() if path.suffix in (".json", ".safetensors")]
    assert sum(path.stat().st_size for path in [*files, *eight_bits.FOLDER.iterdir()]) < 4_000_000
    assert {path.name for path in files} == {path.name for path in refitted[0].iterdir()}
    for path in REAL.glob("*.json"):
        content, fresh = read_json(path), read_json(refitted[0] / path.name)
        assert content["credit"] == CREDIT and content["numbers"].keys() == fresh["numbers"].keys()
        assert content["encoders"].get("encoder", {"name": ENCODER})["name"] == ENCODER


def test_the_shipped_embeddings_are_those_of_the_present_catalogue():
    keys = set(weights.read_section(REAL / "sentences.json")[2]["keys"].tolist())
    assert {key_of(text) for text in (*standard_catalogue().reasons, *known_brands().values())} <= keys


def test_weights_for_other_encoders_are_not_used(feats):
    found = weights.shipped_for(Store(feats).networks)
    assert found.numbers("gains") and not found.arrays("topics") and not found.arrays("stance")


def test_a_fit_owes_nothing_to_the_labels_of_its_fifth(feats, refitted, tmp_path, monkeypatch):
    store = as_if_pitts(Store(feats))
    shop, notes = Workshop(store), store.annotations
    for ad in [
        *shop.ids(np.flatnonzero(shop.left_out_by == 0)),
        *filter(lambda ad: not fold_of_id(ad), shop.without_image),
    ]:
        notes.topic_votes[ad], notes.sentiment_votes[ad] = [[20]] * 3, [[20]] * 3
        notes.symbol_boxes[ad] = [SymbolBox([0.0, 0.0, 0.3, 0.3], store.coder.names[:1])]
        if ad in store.row_of:  # the others' words are counted once, for all fits
            notes.statements[ad] = [f"I should never forget {ad} because it is late"]
    before, after = refitted[1].values, refit(store, tmp_path / "again", monkeypatch).values
    by_fit = [name for name in before if ".numbers." in name or "weights" in name or name.endswith("shapes")]
    changed = {name.partition(".")[0] for name in by_fit if not np.array_equal(before[name][1], after[name][1])}
    assert changed == {name.partition(".")[0] for name in by_fit}
    for name in by_fit:
        np.testing.assert_array_equal(before[name][0], after[name][0], err_msg=name)


def test_only_the_stance_tells_a_statement_from_its_opposite(feats, in_use):
    found = Coatt(feats).explain("synthetic-000.jpg", ["I should smoke", "I should not smoke", "a car"])
    cues = found.statements.set_index("statement").drop(columns="score")
    differences = (cues.loc["I should smoke"] - cues.loc["I should not smoke"]).abs()
    assert differences.pop("stance") > 0.01 and differences.max() < 1e-4
    assert cues.stance["a car"] == pytest.approx(0, abs=1e-6)


def test_a_saved_model_keeps_its_answers_when_the_shipped_weights_change(feats, in_use, monkeypatch):
    train(feats, "model", TrainSettings(epochs=1))

    def answers():
        found = Coatt(feats, "model").explain("synthetic-001.jpg", ["I should not rest because it is late", "Buy it"])
        return found.statements.to_dict(), found.symbols.to_dict(), np.array(list(found.symbol_boxes.values())).tolist()

    before = answers()
    monkeypatch.setattr(weights, "FOLDER", REAL)
    assert answers() == before


def test_shipped_embeddings_are_close_and_others_are_computed(feats, refitted):
    embedder, texts = SentenceEmbedder(Store(feats).networks), ["Audi", "not in any catalogue", "it is fast"]
    first, exact = ShippedFirst(refitted[1], embedder).in_picture_space(texts), embedder.in_picture_space(texts)
    np.testing.assert_allclose(first, exact, atol=0.005)
    assert (first == exact).all(1).tolist() == [False, True, False]


def test_the_script_needs_pitts_annotations(feats):
    assert "annotations of all" in CliRunner().invoke(script.main, ["--feats", str(feats)]).output
