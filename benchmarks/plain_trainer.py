"""VSE-CoAtt-2 as one would first write it: a DataLoader over h5py rows, and the equations as they stand."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from coatt.data.labels.statements import words
from coatt.data.store.reader import Store


class Rows(torch.utils.data.Dataset[Any]):
    def __init__(self, feats: Path, rows: np.ndarray) -> None:
        store, self.rows, self.vocabulary = Store(feats), rows, {"": 0}
        said = [store.annotations.statements[store.ids[row]] for row in rows]
        self.tokens = [
            [
                torch.tensor(
                    [self.vocabulary.setdefault(word, len(self.vocabulary)) for word in words(text)[:48]] or [0]
                )
                for text in texts
            ]
            for texts in said
        ]
        index = h5py.File(feats)
        self.features, self.scores, self.z = (
            index["features"],
            index["symbol_scores"],
            torch.tensor(index["symbol_vectors"][()]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, at: int) -> Any:
        return (
            torch.from_numpy(self.features[self.rows[at]]).float(),
            torch.from_numpy(self.scores[self.rows[at]]),
            self.tokens[at],
        )


def collate(items: list[Any]) -> tuple[Tensor, ...]:
    regions, scores, said = zip(*items, strict=True)
    tokens, owners = [text for texts in said for text in texts], [ad for ad, texts in enumerate(said) for _ in texts]
    padded = nn.utils.rnn.pad_sequence(tokens, batch_first=True)
    return torch.stack(regions), torch.stack(scores), padded, torch.tensor(list(map(len, tokens))), torch.tensor(owners)


class Plain(nn.Module):
    def __init__(self, vocabulary: int, z: Tensor) -> None:
        super().__init__()
        self.z, self.W, self.joint = z, nn.Linear(2048, z.shape[1], bias=False), nn.Linear(z.shape[1], 200)
        self.words, self.lstm, self.dropout = (
            nn.Embedding(vocabulary, 200),
            nn.LSTM(200, 200, batch_first=True),
            nn.Dropout(0.3),
        )

    def forward(self, regions: Tensor, p: Tensor, tokens: Tensor, lengths: Tensor, owners: Tensor) -> Tensor:
        projected, s = self.W(regions), self.z.mean(0).expand(len(p), -1)  # projected once, for both hops
        fused, alpha = torch.zeros_like(s), None
        for _ in range(2):
            scores = torch.einsum("bd,brd->br", s, projected).tanh()
            if alpha is not None:
                scores = scores.masked_fill(alpha >= 0.7 * alpha.amax(1, keepdim=True), -2)
            alpha = scores.softmax(1)
            b = self.W(torch.einsum("br,brc->bc", alpha, regions))
            s = ((b @ self.z.T).tanh().softmax(1) * p) @ self.z
            fused = fused + b + s
        packed = nn.utils.rnn.pack_padded_sequence(
            self.dropout(self.words(tokens)), lengths, True, enforce_sorted=False
        )
        scores = F.normalize(self.joint(self.dropout(fused))) @ F.normalize(self.lstm(packed)[1][0][0]).T
        true, wrong = scores[owners, torch.arange(len(owners))], torch.arange(len(p))[:, None] != owners
        by_ad = (0.2 - true[:, None] + scores[owners]).relu() * wrong[owners]
        return (by_ad.sum() + ((0.2 - true + scores).relu() * wrong).sum()) / len(owners)


class PlainTrainer:
    def __init__(self, feats: Path, rows: np.ndarray) -> None:
        dataset = Rows(feats, rows)
        self.loader = torch.utils.data.DataLoader(dataset, 128, shuffle=True, collate_fn=collate)
        self.model = Plain(len(dataset.vocabulary), dataset.z)
        self.optimiser = torch.optim.Adam(self.model.parameters(), 5e-4)

    def train_epoch(self) -> None:
        for batch in self.loader:
            self.optimiser.zero_grad()
            self.model(*batch).backward()
            self.optimiser.step()
