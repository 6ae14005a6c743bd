"""Where each public file comes from, and how to get a verified copy of it."""

import gzip
import hashlib
import os
import zlib
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from multifair.core.atomic import expanded
from multifair.core.errors import InputError

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Source:
    """A publisher's file. Checksums are of the file itself, out of any archive."""

    url: str
    sha256: str
    copy_sha256: str | None = None  # a known copy that differs in nothing that we read

    @property
    def zipped(self) -> bool:
        return self.url.endswith(".zip")


_UCI = "https://archive.ics.uci.edu"
_FICO = (
    "https://raw.githubusercontent.com/fairmlbook/fairmlbook.github.io/master/code/creditscore/data"
)

# Keyed by the path under raw/ in a data folder.
SOURCES = {
    "bar_pass_prediction.csv": Source(
        "https://storage.googleapis.com/lawschool_dataset/bar_pass_prediction.csv",
        "c9a1d27b932bd697641c1c848d7e965232910285307e2edeb01c71edaeef11a2",
        # Saved again by a third party, probably with other number formats.
        "76ebfdb0427ce8db038d53fa5943180ac77096bffb8264f000ed21e9f0ec82f2",
    ),
    "drug_consumption.data": Source(
        f"{_UCI}/static/public/373/drug+consumption+quantified.zip",
        "90b8cf500b07ad455baf9fe1dc519998c75a1df6d87f6bd7069176f0826ea8c1",
    ),
    "ObesityDataSet_raw_and_data_sinthetic.csv": Source(
        f"{_UCI}/static/public/544/"
        "estimation+of+obesity+levels+based+on+eating+habits+and+physical+condition.zip",
        "28b6991062855d3d15642e38b1aa9d1b32fb7abbb5abf5b096f1868cd706154b",
    ),
    "parkinsons_updrs.data": Source(
        f"{_UCI}/ml/machine-learning-databases/parkinsons/telemonitoring/parkinsons_updrs.data",
        "f2c7d5025dec4e92e7feae367a5f7ccf58789a10ac6b54bdf15976c599f9dd39",
    ),
    "compas-scores-two-years.csv": Source(
        "https://raw.githubusercontent.com/propublica/compas-analysis/master/"
        "compas-scores-two-years.csv",
        "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
        # Without the names, birth dates and case numbers.
        "f439bd5e8d1742c9ceacd4dec0d67d1b401f633138d2308955c6ae22f9656f47",
    ),
    "adult.data": Source(
        f"{_UCI}/ml/machine-learning-databases/adult/adult.data",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    ),
    "adult.test": Source(
        f"{_UCI}/ml/machine-learning-databases/adult/adult.test",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    ),
    "fico/totals.csv": Source(
        f"{_FICO}/totals.csv",
        "60ba4af53f9e61dedad3a5c4246390e666760e7552c98b08084dd3abf6b73f13",
    ),
    "fico/transrisk_cdf_by_race_ssa.csv": Source(
        f"{_FICO}/transrisk_cdf_by_race_ssa.csv",
        "04c9691aa4b9fad43cc9722bc35a7d3f3f02ae1d724d49ae9d3bbe153f5b4f67",
    ),
    "fico/transrisk_performance_by_race_ssa.csv": Source(
        f"{_FICO}/transrisk_performance_by_race_ssa.csv",
        "77af654ac4173978c3cdb3a9186becb12ec35666d9e34e5b666a6a3972692ff9",
    ),
}


def open_raw(name: str, folder: Folder = None) -> BytesIO:
    """Return a public file's verified bytes: from the data folder, else the cache or publisher."""
    source = SOURCES[name]
    chosen = _chosen_folder(folder)
    path = (chosen or _cache_folder()) / "raw" / name
    found = _find(path)
    content = _read_verified(found, source) if found else None
    if content is not None:
        return BytesIO(content)

    inside = f", take {path.name} out of it," if source.zipped else ""
    remedy = f"Download {source.url}{inside} and save it as {path}"
    if chosen:
        # The folder is the user's: never write to it, nor go online behind their back.
        fault = (
            f"{found} is cut short or altered: its checksum is not the publisher's"
            if found
            else f"The data folder {chosen} has no raw/{name}"
        )
        raise InputError(
            f"{fault}. {remedy}. To have it downloaded for you, unset MULTIFAIR_DATA and pass "
            "no folder."
        )
    try:
        _download(source, path)
    except (OSError, ValueError, KeyError, BadZipFile, zlib.error) as error:
        raise InputError(f"Could not download {name}. {remedy}. The cause: {error}") from error
    return BytesIO(path.read_bytes())


def find_predictions(name: str, folder: Folder = None) -> Path | None:
    """Return the path of a saved table of predictions, if there is one. None is downloaded."""
    return _find((_chosen_folder(folder) or _cache_folder()) / "predictions" / f"{name}.csv")


def _chosen_folder(folder: Folder) -> Path | None:
    chosen = folder or os.environ.get("MULTIFAIR_DATA")
    return expanded(chosen) if chosen else None


def _cache_folder() -> Path:
    import pooch

    return pooch.os_cache("multifair")


def _find(path: Path) -> Path | None:
    return next((file for file in (path, Path(f"{path}.gz")) if file.is_file()), None)


def _read_verified(path: Path, source: Source) -> bytes | None:
    content = path.read_bytes()
    if path.suffix == ".gz":
        try:
            content = gzip.decompress(content)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return None
    known = hashlib.sha256(content).hexdigest() in (source.sha256, source.copy_sha256)
    return content if known else None


def _download(source: Source, path: Path) -> None:
    """Put the file at path only once it is whole and its checksum is right."""
    import pooch

    def fetch(url: str, temporary: str, registry: None) -> None:
        pooch.HTTPDownloader(chunk_size=1 << 16)(url, temporary, registry)
        if source.zipped:
            # Unpacked before pooch verifies it: a publisher may rebuild an archive at any time.
            with ZipFile(temporary) as archive:
                content = archive.read(path.name)
            Path(temporary).write_bytes(content)

    pooch.retrieve(source.url, source.sha256, fname=path.name, path=path.parent, downloader=fetch)
