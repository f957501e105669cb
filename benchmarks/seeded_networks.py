"""Seeded networks in the real formats, small enough to load in a moment."""

import json
import string

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = "<pad> <eos> [UNK] the i should buy this because it is a car fast safe ad poster about danger love nature"


def _tokenizer(folder):
    letters = string.ascii_lowercase + string.digits
    pieces = dict.fromkeys([*WORDS.split(), *letters, *(f"##{letter}" for letter in letters)])
    tokenizer = Tokenizer(models.WordPiece({piece: at for at, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A <eos>", special_tokens=[("<eos>", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))


def _save(model, folder, **preprocessing):
    transformers.logging.disable_progress_bar()
    model.save_pretrained(folder)
    settings = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "resample": 2} | preprocessing
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    _tokenizer(folder)


def detr(folder, seed=0, **backbone):
    torch.manual_seed(seed)
    tiny = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8, 8, 16, 32], depths=[1] * 4, out_features=["stage4"]
    )
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "d_model": 32}
    config = transformers.DetrConfig(**backbone or {"backbone_config": tiny}, **sizes)
    model = transformers.DetrForObjectDetection(config)
    for name, weight in model.model.backbone.state_dict().items():
        if weight.dim() == 4:
            torch.nn.init.kaiming_normal_(weight)
        elif name.endswith(("weight", "running_var")):
            weight.uniform_(0.1, 0.2) if "bn3.weight" in name else weight.uniform_(0.8, 1.2)
        else:
            weight.normal_(std=0.05)
    _save(model, folder)


def siglip(folder, seed=0):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = sizes | {"vocab_size": 128, "bos_token_id": 1, "eos_token_id": 1, "pad_token_id": 0}
    config = transformers.SiglipConfig(text_config=text, vision_config=sizes | {"image_size": 64, "patch_size": 8})
    _save(transformers.SiglipModel(config), folder)


def bert(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.BertConfig(
        vocab_size=128, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
    )
    _save(transformers.BertModel(config), folder)
