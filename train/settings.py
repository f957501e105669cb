"""The variants, and the settings of a training run. Imports nothing heavy, since --help reads it."""

from dataclasses import dataclass

from ..data.errors import CoattError

PLUS = "coatt-plus"
PAPER_VARIANTS = ("vse", "vse-att", "vse-p", "vse-p-att", "vse-coatt", "vse-coatt-wt")
VARIANTS = (PLUS, *PAPER_VARIANTS, "vse-p-symbols", "symbols-only")  # the last two are controls
SYMBOL_SOURCES = ("zero-shot", "classifier", "annotators")
CUES = ("whole ad", "regions", "symbols", "printed words", "printed meaning", "learned links", "wording")
MAX_HOPS = 16


@dataclass(frozen=True)
class TrainSettings:
    variant: str = PLUS
    hops: int = 2
    seed: int = 0
    epochs: int = 60  # at most
    patience: int = 10  # epochs without a better validation result
    batch_size: int = 128  # ads
    max_ads: int | None = None  # train and validate on only so many ads, for learning curves
    # The paper's variants.
    learning_rate: float = 5e-4
    margin: float = 0.2
    joint_size: int = 200
    dropout: float = 0.3
    suppression: bool = True
    symbol_source: str = "zero-shot"
    # coatt-plus.
    without: tuple[str, ...] = ()  # cues to leave out, for ablations

    def __post_init__(self) -> None:
        object.__setattr__(self, "without", tuple(self.without))
        named = [(self.variant, VARIANTS), (self.symbol_source, SYMBOL_SOURCES), *((cue, CUES) for cue in self.without)]
        for name, known in named:
            if name not in known:
                raise CoattError(f"There is no {name!r}. Choose from {', '.join(known)}.")
        least_hops = 1 if self.variant.startswith("vse-coatt") else 0
        if not least_hops <= self.hops <= MAX_HOPS:
            raise CoattError(f"{self.variant} takes from {least_hops} to {MAX_HOPS} hops, not {self.hops}.")
        if self.epochs < 1 or self.batch_size < 2 or not self.learning_rate > 0 or not 0 <= self.seed < 2**32:
            raise CoattError(
                "Give at least 1 epoch, a batch of at least 2, a positive learning rate and a seed from 0."
            )
        if self.variant == PLUS and self.symbol_source != "zero-shot":
            raise CoattError("--symbol-source is for the paper's variants. Add --variant vse-coatt, for example.")
        if self.variant != PLUS and self.without:
            raise CoattError(f"--without is for {PLUS}, not {self.variant}.")

    @property
    def title(self) -> str:
        """As in the paper's table: VSE-CoAtt-2-wt."""
        if self.variant == PLUS:
            return PLUS
        hops = f"-{self.hops}" if self.hops > 1 else ""
        parts = {"vse": "VSE", "att": "Att", "p": "P", "coatt": f"CoAtt{hops}"}
        return "-".join(parts.get(part, part) for part in self.variant.split("-"))
