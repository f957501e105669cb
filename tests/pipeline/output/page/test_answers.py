"""What the page shows is what the API answers."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from coatt.pipeline import Coatt
from coatt.pipeline.ask.collection import Filters
from coatt.pipeline.ask.surveys import Book
from coatt.pipeline.output.page.app import create_app
from coatt.pipeline.output.page.desk import Desk

from ....conftest import run
from ....data.pictures.test_moving import save, slide
from ....data.pictures.test_pages import write_pdf

AD = "synthetic-000.jpg"


def table(client, path, **query):
    return pd.read_csv(io.BytesIO(client.get(path, query_string=query).data), keep_default_na=False)


def test_the_counts_are_those_of_the_descriptions(client, coatt):
    described = coatt.describe()
    for key, column in (("topics", "topic"), ("sentiments", "sentiments"), ("symbols", "symbols")):
        counts = table(client, f"/counts/{key}.csv")
        assert dict(zip(counts.code, counts.ads, strict=True)) == described[column].explode().value_counts().to_dict()
        assert Image.open(io.BytesIO(client.get(f"/counts/{key}.png").data)).width > 1000


def test_filters_combine_and_keep_the_order_of_a_search(client, coatt):
    described = coatt.describe()
    topic, word = described.topic.mode()[0], pd.Series(" ".join(map(coatt.store.printed, range(60))).split()).mode()[0]
    expected = coatt.search("a fast car", printed=word)
    expected = expected[(expected.site == "news") & expected.image.isin(described.image[described.topic == topic])]
    query = {"sentence": "a fast car", "printed": word, "has": f"topics:{topic}", "where.site": "news"}
    assert table(client, "/ads.csv", **query).image.tolist() == expected.image.tolist() != []
    assert table(client, "/descriptions.csv", **query).image.tolist() == expected.image.tolist()


def test_each_new_word_gets_the_probabilities_of_the_command(coatt):
    for word in ("Cat", "a rainy day"):
        expected = coatt.ads_with(word, top=60).set_index("image").score[coatt.store.ids]
        assert coatt.select(Filters(symbol=word)).chances[1] == pytest.approx(expected.to_numpy(), abs=1e-5)


def test_a_dropped_ad_gets_what_the_stored_one_gets_and_finds_it_as_its_copy(client, sample):
    Image.open(sample / AD).save(file := io.BytesIO(), "PNG")
    dropped = client.post("/drop", data={"file": (io.BytesIO(file.getvalue()), "=mine.png")}).location
    key = dropped.partition("=")[2]
    ours, stored = (table(client, "/ad/description.csv", **named) for named in ({"dropped": key}, {"id": AD}))
    assert ours.image[0] == "'=mine.png" and ours.statement[0] == stored.statement[0]
    assert table(client, "/ad/relatives.csv", dropped=key).iloc[0].tolist() == ["'=mine.png", AD, "copy"]
    assert AD not in table(client, "/ad/relatives.csv", id=AD).other.tolist()


def test_with_no_store_it_reads_videos_and_pages(model):
    client = create_app(Coatt(model=model), None).test_client()
    assert "Drop a picture" in client.get("/").text and "no collection" in client.get("/code").text
    write_pdf("leaflet.pdf", "Fresh bread", "Run further")
    save("clip.mp4", [slide("navy", "Hot pizza")] * 10)
    for name, more, printed in (("leaflet.pdf", "&page=2", "Run further"), ("clip.mp4", "", "Hot pizza")):
        file = io.BytesIO(Path(name).read_bytes()), name
        sent = client.post("/drop", data={"file": file}, headers={"Origin": "http://localhost"})
        assert printed in client.get(sent.location + more).text


def test_the_parts_of_a_ranking_add_up(client, coatt):
    texts = [f"I should buy {count} cars because they are fast" for count in range(12)]
    ranking, expected = table(client, "/ad/ranking.csv", id=AD, statements="\n".join(texts)), coatt.rank(texts, AD)
    assert ranking.statement.tolist() == expected.statement.tolist()
    assert ranking.lead.tolist() == pytest.approx((expected.score - expected.score.mean()).tolist(), abs=0.006)
    assert ranking.iloc[:, 4:].sum(axis=1).tolist() == pytest.approx(ranking.lead.tolist())


def test_it_follows_an_extraction(ads, extract, put):
    run(*extract(ads))
    coatt = Coatt("feats.h5")
    assert len(coatt.select(Filters()).rows) == 3
    shutil.copy(ads / "a.jpg", ads / "d.jpg")
    run(*extract(ads))
    assert coatt.relatives(coatt.stored(["d.jpg"])).copies == ["a.jpg"] and len(coatt.select(Filters()).rows) == 4


def test_a_choice_needs_one_code_and_skipped_ads_do_not_come_back(ads, extract, codebook):
    run(*extract(ads))
    coatt = Coatt("feats.h5")
    desk = Desk(coatt, Book(codebook, one_choice=True), None)
    client = create_app(coatt, desk).test_client()

    def send(**fields):
        offer = desk.next_offer()
        form = {"id": offer.ad, "sample": offer.sample, "codebook": desk.fingerprint} | fields
        return client.post("/code", data=form, headers={"Origin": "http://localhost"}, follow_redirects=True).text

    assert "Choose one" in send() and "codebook has changed" in send(codebook="another")
    assert "1 skipped" in send(skip=1) and "so far: 1 ad" in send(**{"codes 0": 2})
    assert "Every ad has been seen" in send(**{"codes 0": 0})
    coded = coatt.code(codebook, coded="feats-codebook-coded.csv", one_choice=True).query("source == 'coders'")
    assert sorted(coded.code[coded.probability == 1]) == ["<b>gadget</b>", "vehicle"]
    (vehicle,) = coded.query("code == 'vehicle' and probability == 1").image
    assert table(client, "/ads.csv", has="codes:vehicle").image[0] == vehicle


def test_an_answer_is_lost_neither_to_a_skip_nor_to_another_tab(client, app):
    desk = app.extensions["coatt"].desk

    def shown():
        return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]+)"', client.get(f"/code?id={AD}").text))

    first, second = shown(), shown()
    for _ in range(2):  # as after a broken connection
        assert client.post("/code", data=first | {"codes 0": 0}).status_code == 303
    assert "another tab" in client.post("/code", data=second | {"codes 0": 1}).text
    client.post("/code", data=shown() | {"skip": 1})
    assert list(desk.answers.by_ad()[AD].marks.values()) == [True, False, False]


def test_the_page_starts_without_torch():
    script = "import sys, coatt.pipeline.output.page.app; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
