"""The table of models that can be trained. Imports nothing heavy, since --help reads it."""

from typing import Literal, NamedTuple

PLUS = "coatt-plus"


class Variant(NamedTuple):
    name: str
    title: str  # as in the paper's table; {hops} stands for "-2" and so on
    pooling: Literal["mean", "attention", "co-attention"]
    array: str  # the store's array that it pools
    sees_regions: bool = True
    sees_symbols: bool = False
    weighted: bool = False  # equation 1, by the symbols' scores
    family: Literal["plus", "paper"] = "paper"

    @property
    def options(self) -> tuple[str, ...]:
        """The settings that mean something to it, beside those that every variant takes."""
        if self.family == "plus":
            return ("hops", "without")
        hopping = ("hops", "suppression") if self.pooling == "co-attention" else ()
        return ("margin", "joint_size", "dropout", "departures", *hopping, *(("symbol_source",) * self.sees_symbols))

    @property
    def departures(self) -> tuple[str, ...]:
        """The changes to the paper's model that mean something to it."""
        of_attention = ("no-tanh", "symbol-mean") * (self.pooling == "co-attention")
        return (*("siglip-regions",) * (self.array == "features"), "pretrained-sentences", *of_attention)


VARIANTS = {
    variant.name: variant
    for variant in (
        Variant(PLUS, PLUS, "co-attention", "region_embeddings", sees_symbols=True, family="plus"),
        Variant("vse", "VSE", "mean", "pooled"),
        Variant("vse-att", "VSE-Att", "attention", "grid"),
        Variant("vse-p", "VSE-P", "mean", "features"),
        Variant("vse-p-att", "VSE-P-Att", "attention", "features"),
        Variant("vse-coatt", "VSE-CoAtt{hops}", "co-attention", "features", sees_symbols=True),
        Variant("vse-coatt-wt", "VSE-CoAtt{hops}-wt", "co-attention", "features", sees_symbols=True, weighted=True),
        # The last two are our controls.
        Variant("vse-p-symbols", "VSE-P-symbols", "mean", "features", sees_symbols=True),
        Variant("symbols-only", "symbols-only", "mean", "pooled", sees_regions=False, sees_symbols=True),
    )
}
