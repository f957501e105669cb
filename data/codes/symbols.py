"""Symbols: the paper's 53, or the user's own.

The 53 names are the clusters of ADVISE (Ye and Kovashka, 2018) over the labels of the Pitt Image
Ads data set (Hussain et al., 2017). The synonyms and prompts are this project's.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import CoattError
from ..files import checksum
from ..labels.statements import checked, tidy, words
from ..tables import read_list
from ..text_files import read_json

MAX_SYMBOLS = 1000


class Symbol(NamedTuple):
    name: str
    synonyms: tuple[str, ...] = ()


_DEFAULT = {
    "natural": "fresh, organic ingredients, fruit and plants",
    "sex": "sex appeal, seduction, a half-naked body",
    "nature": "the outdoors, wild landscape, mountains and forests",
    "danger": "risk, a deadly hazard, a warning",
    "fun": "playfulness, having a good time, games",
    "violence": "abuse, domestic violence, weapons",
    "beauty": "a beautiful woman, cosmetics, glamour",
    "death": "dying, killing, skulls and graves",
    "health": "illness, medicine, the human body",
    "adventure": "exploration, going off-road, daring journeys",
    "power": "powerful performance, a mighty engine, dominance",
    "love": "romance, a couple, hearts",
    "sexy": "sensuality, an alluring model, attraction",
    "sports": "athletes, sportswear, competition",
    "environment": "pollution, climate change, saving the planet",
    "speed": "going fast, racing, a sports car",
    "fashion": "style, designer clothes, a fashion model",
    "food": "a meal, eating, fast food",
    "energy": "an energy drink, vitality, electricity",
    "injury": "pain, wounds and bruises, blood",
    "strength": "toughness, muscles, durability",
    "safety": "road safety, security, seat belts and helmets",
    "youth": "children, young people, innocence",
    "travel": "a journey, airlines, faraway places",
    "hot": "heat, fire and flames, spicy",
    "entertainment": "music, films and television, a show",
    "technology": "innovation, electronics, computers and phones",
    "smoking": "cigarettes, tobacco, smoke",
    "family": "parents and children, togetherness, home",
    "excitement": "thrills, enthusiasm, action",
    "healthy": "nutrition, a good diet, vegetables",
    "relaxation": "calm, rest, peace and leisure",
    "art": "creativity, painting, artistic design",
    "christmas": "santa claus, winter holidays, festive gifts",
    "refreshing": "a cold drink, quenching thirst, ice and splashing water",
    "happiness": "joy, smiling people, laughter",
    "fitness": "exercise, a workout, a fit body",
    "protection": "a shield, keeping safe, condoms",
    "delicious": "tasty, flavour, chocolate and sweets",
    "clean": "cleanliness, soap and washing, purity",
    "freedom": "liberty, independence, the open road",
    "vacation": "a holiday, a tropical beach, a resort",
    "comfort": "softness, cosiness, a comfortable seat",
    "desire": "temptation, craving, passion",
    "variety": "many choices, a range of products, many colours",
    "hunger": "appetite, being hungry, starvation",
    "strong": "sturdy, a muscular man, rugged",
    "humor": "funny, a joke, silliness",
    "party": "celebration, nightlife, dancing with friends",
    "alcohol": "beer, liquor, drunk driving",
    "happy": "cheerful, a big smile, delight",
    "animal cruelty": "animal abuse, animal rights, fur and animal testing",
    "class": "elegance, luxury, sophistication",
}
DEFAULT_SYMBOLS = [Symbol(name, tuple(synonyms.split(", "))) for name, synonyms in _DEFAULT.items()]
_PROMPTS = ("{}", "a poster about {}", "an ad that conveys {}", "i should buy this because of {}")
# Raise the version with any change to how prompts become scores. Extraction then scores its ads anew.
SYMBOL_RECIPE = f"1 {checksum(repr(_PROMPTS).encode())}"


def prompts(symbol: Symbol) -> list[str]:
    """The sentences whose mean embedding stands for a symbol. Its name counts twice."""
    phrases = (symbol.name, symbol.name, *(word for word in symbol.synonyms if word != symbol.name))
    return [prompt.format(phrase) for phrase in phrases for prompt in _PROMPTS]


def named_symbols(symbols: Iterable[Symbol], source: object) -> list[Symbol]:
    """Tidied and distinct. One of the 53 that comes without synonyms gets ours."""
    defaults = {symbol.name: symbol for symbol in DEFAULT_SYMBOLS}
    found: dict[str, Symbol] = {}
    for name, synonyms in symbols:
        name = tidy(checked(name, str(source)))
        if not words(name):
            raise CoattError(f"{source}: the symbol {name!r} has no word in it.")
        found.setdefault(name, Symbol(name, synonyms) if synonyms else defaults.get(name, Symbol(name)))
    if not 1 <= len(found) <= MAX_SYMBOLS:
        raise CoattError(f"{source} lists {len(found)} symbols. Give between 1 and {MAX_SYMBOLS}.")
    return list(found.values())


def with_cluster_words(symbols: Sequence[Symbol], clusters: Sequence[Symbol]) -> list[Symbol]:
    """Add the labels that the user's copy of the data set counts towards each symbol."""
    extra = dict(clusters)
    return [Symbol(name, tuple(dict.fromkeys((*synonyms, *extra.get(name, ()))))) for name, synonyms in symbols]


def are_standard(symbols: Sequence[Symbol]) -> bool:
    """Whether these are the 53, at most with cluster words added."""
    return with_cluster_words(DEFAULT_SYMBOLS, symbols) == list(symbols)


def read_clusters(path: Path) -> list[Symbol]:
    """ADVISE's clustered_symbol_list.json."""
    try:
        return [Symbol(entry["cluster_name"], tuple(entry["symbols"])) for entry in read_json(path)["data"]]
    except (TypeError, KeyError):
        raise CoattError(f'{path} must hold {{"data": [{{"cluster_name": ..., "symbols": [...]}}]}}.') from None


def read_symbols(path: Path) -> list[Symbol]:
    """One symbol a line, a table with the columns symbol and synonyms, a JSON list, or ADVISE's clusters."""
    if path.suffix.lower() == ".json" and isinstance(read_json(path), dict):
        return named_symbols(read_clusters(path), path)
    symbols = []
    for where, row in read_list(path, "symbol", ("synonyms",)):
        names = _split(row["symbol"])
        if len(names) != 1:
            raise CoattError(f"{where}: put one symbol on each row, not {row['symbol'][:40]!r}.")
        symbols.append(Symbol(names[0], tuple(_split(checked(row["synonyms"], where)))))
    return named_symbols(symbols, path)


def _split(cell: str) -> Sequence[str]:
    parts = (part.strip().strip('"').strip() for part in cell.replace(";", ",").replace("\t", ",").split(","))
    return [part for part in parts if part]
