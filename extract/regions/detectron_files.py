"""The config and weights of a detectron2 C4 model. Reading either runs no code from them."""

import importlib.util
import pickle
import warnings
from pathlib import Path
from typing import Any

from ...data.download import download
from ...data.errors import CoattError
from ...data.files import cache_folder, checksum, file_checksum
from ...data.store.networks import Detector

ZOO_CONFIG = "COCO-Detection/faster_rcnn_R_101_C4_3x.yaml"
_WAY_OUT = "Use --preset small, or give --weights a local file."
_ARRAY_PARTS = {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}


def require_detectron2() -> None:
    warnings.filterwarnings("ignore", "pkg_resources is deprecated|torch.meshgrid")  # detectron2's, not the user's
    if not importlib.util.find_spec("detectron2"):
        raise CoattError(
            "detectron2 is not installed. In coatt's checkout, run: "
            "conda env create -f environment.yml && conda activate coatt"
        )


def read_config(name: str) -> Any:
    """`name` is "detectron2", a config file, or the name of one in the model zoo."""
    require_detectron2()
    from detectron2 import model_zoo
    from detectron2.config import get_cfg

    config = get_cfg()
    try:
        path = name if Path(name).is_file() else model_zoo.get_config_file(_zoo_name(name))
        config.merge_from_file(path, allow_unsafe=False)
    except Exception as error:  # YAML's, yacs's and detectron2's own
        raise CoattError(f"Cannot read the detectron2 config {name}: {str(error).splitlines()[0]}") from error
    if not config.MODEL.ROI_HEADS.NAME.startswith("Res5ROIHeads") or config.INPUT.FORMAT not in ("RGB", "BGR"):
        raise CoattError(f"{name} is not a C4 config for RGB or BGR images. Try {ZOO_CONFIG}.")
    config.MODEL.DEVICE = "cpu"
    return config


def _zoo_name(name: str) -> str:
    return ZOO_CONFIG if name == "detectron2" else name


def weights_file(name: str, weights: Path | str | None) -> Path:
    """The user's file, or else the zoo's, whose name ends in the start of its MD5."""
    if weights:
        if not Path(weights).is_file():
            raise CoattError(f"There is no weights file {weights}. {_WAY_OUT}")
        return Path(weights)
    from detectron2 import model_zoo

    try:
        url = model_zoo.get_checkpoint_url(_zoo_name(name))
    except RuntimeError:
        raise CoattError(f"The model zoo has no weights for {name}. Give --weights a file.") from None
    path = cache_folder() / url.rpartition("/")[2]
    return download(url, path, _WAY_OUT, md5_prefix=path.stem.rpartition("_")[2])


def describe(name: str, weights: Path | str | None) -> Detector:
    config = read_config(name)
    config.MODEL.WEIGHTS = ""
    settings = (config.MODEL.dump(), config.INPUT.FORMAT, file_checksum(weights_file(name, weights)))
    return Detector(
        kind="detectron2",
        name=str(Path(name).resolve()) if Path(name).is_file() else name,
        weights=str(Path(weights).resolve()) if weights else None,
        sides=(config.INPUT.MIN_SIZE_TEST, config.INPUT.MAX_SIZE_TEST),
        checksum=checksum(repr(settings).encode()),
    )


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        from_numpy = module.partition(".")[0] == "numpy" and name in _ARRAY_PARTS
        if from_numpy or (module, name) in {("collections", "OrderedDict"), ("_codecs", "encode")}:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it calls {module}.{name}")


def load_model(record: Detector) -> tuple[Any, Any]:
    """detectron2's stock model for a recorded detector, and its config."""
    if describe(record.name, record.weights).checksum != record.checksum:
        raise CoattError(f"The detector {record.name} has changed since the features were made. Extract them again.")
    import torch
    from detectron2.modeling import build_model

    config, path = read_config(record.name), weights_file(record.name, record.weights)
    try:
        with path.open("rb") as stream:
            pickled = path.suffix == ".pkl"
            saved = (
                _ArraysOnly(stream, encoding="latin1").load()
                if pickled
                else torch.load(stream, "cpu", weights_only=True)
            )
        weights = {key: torch.as_tensor(value) for key, value in saved.get("model", saved).items()}
    except Exception as error:  # a damaged pickle can raise anything
        raise CoattError(f"{path} is cut short, or holds more than detectron2 weights. Get it again.") from error
    with torch.random.fork_rng(devices=[]):
        model = build_model(config).eval().requires_grad_(False)
    used = ("backbone.", "proposal_generator.rpn_head.", "roi_heads.res5.")
    wanted = {key: value.shape for key, value in model.state_dict().items() if key.startswith(used)}
    given = {key: value.shape for key, value in weights.items() if key.startswith(used)}
    if unfit := sorted(key for key, _ in wanted.items() ^ given.items() if not key.endswith("num_batches_tracked")):
        raise CoattError(f"{path} is of another architecture than {record.name}: see {unfit[0]}. Name its config.")
    model.load_state_dict({key: weights[key] for key in wanted.keys() & given.keys()}, strict=False)
    return model, config
