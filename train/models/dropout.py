"""Dropout that does not hold up a step on a CPU, where torch draws its random numbers one by one."""

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 2**16


class QuickDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        generator = np.random.SFC64(int(torch.randint(2**62, ())))  # so torch's seed still decides it
        draws = generator.random_raw(input.numel() // 4 + 1).view(np.uint16)[: input.numel()].reshape(input.shape)
        return input * torch.from_numpy((draws >= round(self.p * (_LEVELS - 1))) * np.float32(1 / (1 - self.p)))
