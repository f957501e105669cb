"""The tokenizer that is built for a few sentences gives what the whole one gives."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, processors, trainers

from coatt.extract.encoders.siglip_tokens import partial_tokenizer

SENTENCES = ["i should buy this car because it is safe", "this cat is a careful cat", "café  cars 咖啡"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True, fuse_unk=True))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    special = ["<pad>", "<eos>", "<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer.train_from_iterator(
        SENTENCES, trainers.BpeTrainer(vocab_size=340, special_tokens=special, show_progress=False)
    )
    tokenizer.post_processor = processors.TemplateProcessing("$A <eos>", special_tokens=[("<eos>", 1)])
    tokenizer.save(str(path := tmp_path_factory.mktemp("bpe") / "tokenizer.json"))
    return path


@given(
    texts=st.lists(st.lists(st.sampled_from([*" ".join(SENTENCES).split(), " ", "c", "😀"])).map("".join), max_size=3)
)
def test_it_gives_the_same_tokens(path, texts):
    partial, whole = partial_tokenizer(path, texts), Tokenizer.from_file(str(path))
    assert [partial.encode(text).ids for text in texts] == [whole.encode(text).ids for text in texts]
    assert partial.get_vocab_size() < whole.get_vocab_size()


def test_it_leaves_other_cases_to_the_whole_one(path, networks):
    assert partial_tokenizer(path, ["a <eos> cat"]) is None
    assert partial_tokenizer(Path(networks["encoder"], "tokenizer.json"), ["a cat"]) is None
