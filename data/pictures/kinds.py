"""What a file's name suggests. Only its content decides how it is read."""

import os

PAGED = {".pdf", ".ai", ".tif", ".tiff"}
SUFFIXES = PAGED | set(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .avif .heic .heif .jp2 .bmp .gif .svg "
    ".mp4 .m4v .mov .webm .mkv .avi .wmv .flv .mpg .mpeg .ogv".split()
)
# Tables, notes, code, fonts and results. A file of any other kind may be an ad, and is stored or listed.
_NOT_ADS = set(
    ".csv .tsv .xlsx .xls .xlsb .xlsm .ods .numbers .parquet .json .jsonl .ndjson .txt .md .rst .xml .xmp .yaml .yml "
    ".toml .ini .cfg .log .lock .dvc .db .sqlite .h5 .hdf5 .npy .npz .safetensors .pt .py .pyc .ipynb .r .sh .js .css "
    ".ttf .otf .woff .woff2 .url .lnk .aae .srt .vtt .md5 .sha256".split()
)
_NOT_ADS_BY_NAME = {"readme", "license", "licence", "notice", "makefile", "icon\r"}
_WAYS_OUT = {
    ".zip .tar .gz .tgz .bz2 .xz .7z .rar .svgz": "an archive; unpack it",
    ".html .htm .mhtml .swf .eml": "a page or a message; save its ads as screenshots or as a screen recording",
    ".doc .docx .odt .rtf .ppt .pptx .odp .key .pages .pub .indd .eps .ps": "a document; export it as PDF",
    ".psd .xcf .sketch .fig .ico .jxl .dng .cr2 .nef .arw": "a picture in a format that is not read; export it as PNG",
    ".mp3 .wav .m4a .aac .flac .ogg .opus": "sound alone, which coatt does not hear; move it away",
}


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def is_image_name(name: str) -> bool:
    """Of any format that is read, or of one of its pages."""
    return suffix_of(name.partition("#page=")[0]) in SUFFIXES


def may_be_an_ad(name: str) -> bool:
    file = name.rpartition("/")[2].lower()
    return suffix_of(file) not in _NOT_ADS and file not in _NOT_ADS_BY_NAME and not file.startswith("~$")


def way_out(name: str) -> str:
    """For a file that no decoder knows."""
    if is_image_name(name):
        return "incomplete, or not an image, a video or a PDF at all; get it again"
    found = (advice for suffixes, advice in _WAYS_OUT.items() if suffix_of(name) in suffixes.split())
    return next(found, "not an image, a video or a PDF; save it as one, or move it away")
