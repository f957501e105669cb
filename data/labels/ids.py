"""Give each name in a table the ad that the table meant, or none.

`name_fits` says what a name fits today. But a label was written about one picture, so a name that
once fitted an ad stays with it, whatever is added, deleted or renamed.
"""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from ..errors import CoattError
from .history import NO_AD, Memory, Renames, Tie
from .name_fits import Fit, NameFitter, plain_path, stem

# Given a name and the ad that it meant, whether the table still says of it anything that it said then.
SaysTheSame = Callable[[str, str], bool]


class Matcher:
    """For one collection of ads. What it has found grows with each table that is matched."""

    def __init__(self, checksums: Mapping[str, str], root: Path | None = None, memory: Memory | None = None) -> None:
        """`checksums` holds those of the ads' images by id, and `root` is the folder that the ids start from."""
        self.checksums, self.root, self.memory = checksums, root, memory or Memory()
        tied = [tie.ad for tie in self.memory.history.ties.values()] if self.memory.history else []
        self._fitter = NameFitter(checksums, root, [*self.memory.ads, *tied])
        self._renames = Renames(self.memory.ads, checksums)
        self.ties: dict[str, Tie] = {}
        self.held_back: dict[str, str] = {}  # names that would fit another ad by now, with the ad that they keep
        self.elsewhere: list[str] = []  # names of images outside the ads' folder, though an ad is called the same

    def match(self, names: Collection[str], table: Path, says_the_same: SaysTheSame | None = None) -> dict[str, str]:
        """The id for each name. One that fits no ad gets a key that is no ad's id.

        Without `says_the_same`, the table is taken to be newly written, so a name that is an ad's id means that ad.
        """
        scope, fits, elsewhere = self._fitter.fit(names, table)
        self.elsewhere += sorted(elsewhere)
        named_exactly = {fit.ads[0] for fit in fits.values() if fit.is_exact}
        keys = {}
        for name in names:
            fit, whole = fits.get(name), scope + name
            tie = None if name in elsewhere else self.memory.tie(whole)
            if tie and fit and fit.ads == [tie.ad] and self.checksums[tie.ad] == tie.checksum:
                pass  # nothing has changed
            elif tie and fit and fit.is_exact and not (says_the_same and says_the_same(name, tie.ad)):
                tie = None
            elif tie:
                tie = self._followed(whole, tie, fit.ads if fit else [], named_exactly)
            if tie := tie or self._new_tie(name, fit, table):
                self.ties[whole] = tie
            keys[name] = tie.ad if tie else (NO_AD if whole in self.checksums else "") + whole
        return keys

    def _new_tie(self, name: str, fit: Fit | None, table: Path) -> Tie | None:
        if fit and len(fit.ads) > 1:
            raise CoattError(
                f"{table}: {name} is ambiguous between {fit.ads[0]} and {fit.ads[-1]}. Write the whole path."
            )
        return Tie(fit.ads[0], self.checksums[fit.ads[0]]) if fit else None

    def _followed(self, name: str, tie: Tie, fitting: list[str], named_exactly: set[str]) -> Tie | None:
        """Where the tie's ad is by now. None if the table has been rewritten to call that ad by another name."""
        if self.checksums.get(tie.ad) == tie.checksum:
            if tie.ad in named_exactly and tie.ad not in fitting and fitting and name not in self.memory.ads:
                return None
            ad = tie.ad
        else:
            ad = self._new_id(tie, fitting)
        if fitting and ad not in fitting:
            self.held_back[name] = ad.removeprefix(NO_AD)
        return Tie(ad, self.checksums.get(ad, tie.checksum))

    def _new_id(self, tie: Tie, fitting: list[str]) -> str:
        """For an image that is no longer under its id."""
        if renamed := self._renames.new_ids(tie.checksum):
            return next((ad for ad in renamed if ad in fitting), renamed[0])
        if tie.ad in self.checksums:  # a new version of the same ad, unless it is known as another
            return NO_AD + tie.ad if self._renames.holds_another_ad(tie.ad) else tie.ad
        converted = (ad for ad in fitting if stem(plain_path(ad)) == stem(plain_path(tie.ad)))  # from PNG to JPEG, say
        return tie.ad if tie.ad.startswith(NO_AD) else next(converted, tie.ad)

    def ties_to_keep(self) -> dict[str, Tie]:
        return {name: tie for name, tie in self.ties.items() if name != tie.ad or name not in self.checksums}
