"""Faster forms of pretrained layers, for inference only.

Batch norm is folded into its convolution. On a CPU, weights are laid out once for oneDNN, which
also applies the activation and the residual sum while the result is still in the cache.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ..data.device import Device

_ONEDNN = torch.ops.mkldnn


def _uses_onednn(device: Device) -> bool:
    return device.place.type == "cpu" and device.dtype == torch.bfloat16


class FusedConv(nn.Module):
    """Convolution, batch norm, an optional residual, and ReLU."""

    def __init__(self, conv: nn.Conv2d, norm: Any, device: Device, relu: bool = True) -> None:
        super().__init__()
        weight, bias = conv.weight, conv.bias
        if norm is not None:
            eps = getattr(norm, "eps", 1e-5)  # DETR's frozen batch norm has it in its code
            weight, bias = fuse_conv_bn_weights(
                weight, bias, norm.running_mean, norm.running_var, eps, norm.weight, norm.bias
            )
        assert bias is not None
        self.relu, self.packed = relu, _uses_onednn(device)
        # For a strided 1 x 1 convolution oneDNN may lay the weights out again on every call.
        self.skip = conv.stride[0] if conv.kernel_size == (1, 1) else 1
        self.geometry: Any = conv.padding, (1, 1) if self.skip > 1 else conv.stride, conv.dilation, conv.groups
        # Plain attributes, so that a later cast of the whole model leaves them alone.
        self.bias = bias.detach().to(*device)
        self.weight = weight.detach().to(*device, memory_format=torch.channels_last)
        if self.packed:
            self.weight = _ONEDNN._reorder_convolution_weight(
                self.weight, *self.geometry, [1, conv.in_channels, 32, 32]
            )

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        activation = "relu" if self.relu else "none"
        x = x[:, :, :: self.skip, :: self.skip].contiguous(memory_format=torch.channels_last)
        if self.packed and residual is not None:
            arguments: Any = (*self.geometry, "add", None, activation, [], None)
            return _ONEDNN._convolution_pointwise_.binary(residual, x, self.weight, self.bias, *arguments)
        if self.packed:
            return _ONEDNN._convolution_pointwise(x, self.weight, self.bias, *self.geometry, activation, [], None)
        padding, stride, dilation, groups = self.geometry
        x = F.conv2d(x, self.weight, self.bias, stride, padding, dilation, groups)
        x = x if residual is None else x.add_(residual)
        return x.relu_() if self.relu else x


class FusedBlock(nn.Module):
    """A ResNet block. It may overwrite its input."""

    def __init__(self, convs: Sequence[FusedConv], shortcut: FusedConv | None) -> None:
        super().__init__()
        self.body, self.last, self.shortcut = nn.Sequential(*convs[:-1]), convs[-1], shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.last(self.body(x), self.shortcut(x) if self.shortcut else x)


def fused_stem(conv: nn.Conv2d, norm: Any, device: Device) -> nn.Module:
    return nn.Sequential(FusedConv(conv, norm, device), nn.MaxPool2d(3, stride=2, padding=1))


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear, gelu: bool) -> None:
        super().__init__()
        self.weight = _ONEDNN._reorder_linear_weight(linear.weight.detach(), 512)
        self.bias = linear.bias.detach()
        self.activation: Any = ("gelu", [], "tanh") if gelu else ("none", [], "")

    def forward(self, x: Tensor) -> Tensor:
        return _ONEDNN._linear_pointwise(x, self.weight, self.bias, *self.activation)


class _PackedAttention(nn.Module):
    """Unmasked self-attention. On AMD cores, plain products are twice as fast as torch's fused kernel."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.heads, self.scale = attention.num_heads, attention.scale
        maps = attention.q_proj, attention.k_proj, attention.v_proj, attention.out_proj
        self.query, self.key, self.value, self.out = (_PackedLinear(linear, gelu=False) for linear in maps)

    def forward(self, hidden_states: Tensor, attention_mask: None, **_: Any) -> tuple[Tensor, None]:
        query, key, value = (
            linear(hidden_states).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for linear in (self.query, self.key, self.value)
        )
        weights = (query.mul_(self.scale) @ key.transpose(2, 3)).softmax(-1)
        return self.out((weights @ value).transpose(1, 2).flatten(2)), None


def pack_siglip_layers(layers: Sequence[Any], device: Device) -> None:
    """Replace the parts of SigLIP's transformer layers, in place."""
    if not _uses_onednn(device):
        return
    for layer in layers:
        layer.self_attn = _PackedAttention(layer.self_attn)
        if layer.mlp.config.hidden_act == "gelu_pytorch_tanh":
            layer.mlp = nn.Sequential(_PackedLinear(layer.mlp.fc1, gelu=True), _PackedLinear(layer.mlp.fc2, gelu=False))
