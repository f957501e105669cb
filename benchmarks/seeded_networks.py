"""Seeded networks in the real formats, small enough to load in a moment, or of the default preset's sizes."""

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


def detr(folder, seed=0, full_size=False, **backbone):
    """At full size it has a ResNet-101, as transformers names its layers, so that it needs no timm."""
    torch.manual_seed(seed)
    tiny = {"embedding_size": 4, "hidden_sizes": [8, 8, 16, 32], "depths": [1] * 4}
    resnet = transformers.ResNetConfig(**{"depths": [3, 4, 23, 3]} if full_size else tiny, out_features=["stage4"])
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "d_model": 32}
    config = transformers.DetrConfig(**backbone or {"backbone_config": resnet}, **{} if full_size else sizes)
    model = transformers.DetrForObjectDetection(config)
    for name, weight in model.model.backbone.state_dict().items():
        ends_a_block = "bn3.weight" in name or (full_size and "layer.2.normalization.weight" in name)
        if weight.dim() == 4:
            torch.nn.init.kaiming_normal_(weight)
        elif name.endswith(("weight", "running_var")):
            weight.uniform_(0.1, 0.2) if ends_a_block else weight.uniform_(0.8, 1.2)
        else:
            weight.normal_(std=0.05)
    _save(model, folder)


def siglip(folder, seed=0, full_size=False):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = ({} if full_size else sizes) | {"vocab_size": 128, "bos_token_id": 1, "eos_token_id": 1, "pad_token_id": 0}
    vision = {"image_size": 384} if full_size else sizes | {"image_size": 64, "patch_size": 8}
    _save(transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=vision)), folder)


def bert(folder, seed=0, full_size=False):
    torch.manual_seed(seed)
    names = "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"
    sizes = dict(zip(names, (384, 1536, 6, 12) if full_size else (16, 16, 1, 2), strict=True))
    _save(transformers.BertModel(transformers.BertConfig(vocab_size=128, **sizes)), folder)


def write_all(folder, full_size=False):
    """The folder of each, by its role."""
    makers = {"detector": detr, "encoder": siglip, "text_encoder": bert}
    for make in makers.values():
        make(folder / make.__name__, full_size=full_size)
    return {role: str(folder / make.__name__) for role, make in makers.items()}
