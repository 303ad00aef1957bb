"""Load a transformers model, after checking from its config alone that it can work here."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from playground.callers import POLL_SECONDS, check_cancelled
from playground.errors import PlaygroundError
from playground.models import hub, model_files
from playground.models.hf.architecture import TESTED
from playground.models.hf.batched import BatchedModel
from playground.models.hf.checkpoint import HALF_DTYPES, damage_in, open_checkpoint
from playground.models.hf.cpu_tuning import can_pack, tune_for_cpu
from playground.models.hf.decoder import is_supported
from playground.models.hf.model import HfModel, end_ids
from playground.models.hf.speed_up import on_our_own_pass
from playground.models.hf.tokenizer import HfTokenizer
from playground.models.memory import check_fits, free_memory, release_memory
from playground.models.protocol import Model

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# One model is built at a time: transformers changes torch's defaults for every thread, and free memory must stay free.
_BUILDING = threading.Lock()


def load_model(name: str, device: Any, dtype: Any, progress: hub.Progress | None) -> Model:
    place = _device(device)
    precision = _DTYPES.get(str(dtype or "float32").removeprefix("torch."))
    if precision is None:
        raise PlaygroundError(f"dtype must be one of {', '.join(_DTYPES)}, not {dtype!r}.")
    config = _config(name, model_files.config_folder(name))
    _check_causal(name, config, config.architectures or [])
    say = progress or (lambda _: None)
    with _building(say):
        # Until the weights are here, only the config can say how many bits they have.
        _check_fits(name, config, place, precision, stays_16_bit=is_supported(config) and config.dtype in HALF_DTYPES)
    folder = model_files.model_folder(name, progress)

    def on_transformers(half_dtype: torch.dtype | None = None) -> HfModel:
        say("Reading the weights")
        # Again, since another model may have been loaded meanwhile.
        _check_fits(name, config, place, precision, stays_16_bit=half_dtype is not None)
        network = _network(name, folder, place, half_dtype or precision)
        tokenizer = _tokenizer(name, folder)
        say("Preparing the weights")
        return HfModel(network.eval(), tokenizer, name, model_files.revision_of(name, folder))

    with _building(say):
        model: HfModel | BatchedModel | None = None
        if is_supported(config):
            checkpoint = open_checkpoint(folder)
            model = on_our_own_pass(on_transformers(checkpoint.half_dtype), checkpoint, precision, say)
            release_memory()
        if model is None:  # another architecture, or one that failed the trial and must be loaded afresh
            model = on_transformers()
            tune_for_cpu(model.network, may_pack=config.model_type in TESTED)
            release_memory()
    return model


@contextmanager
def _building(say: hub.Progress) -> Iterator[None]:
    while not _BUILDING.acquire(timeout=POLL_SECONDS):
        check_cancelled()
        say("Waiting while another model's weights are read")
    try:
        yield
    finally:
        _BUILDING.release()


def _network(name: str, folder: Path, place: torch.device, precision: torch.dtype) -> Any:
    try:
        options: Any = {"dtype": precision, "trust_remote_code": False, "output_loading_info": True}
        network, report = cast(Any, AutoModelForCausalLM.from_pretrained(folder, **options))
        network.to(place)
    except torch.OutOfMemoryError as error:
        raise PlaygroundError(
            f"The device ran out of memory while {name} was loading. Pick a smaller model."
        ) from error
    except Exception as error:  # each file format has errors of its own
        cause = damage_in(folder) or _first_line(error)
        raise PlaygroundError(f"The weights of {name} can't be read: {cause}") from error
    if report["missing_keys"]:
        raise PlaygroundError(f"The weights of {name} are incomplete: {min(report['missing_keys'])} is missing.")
    return network


def load_tokenizer(name: str) -> HfTokenizer:
    folder = model_files.model_folder(name, weights=False)
    settings = None
    if (folder / "generation_config.json").is_file():
        settings = GenerationConfig.from_pretrained(folder)
    return HfTokenizer(_tokenizer(name, folder), None, end_ids(settings))


def _check_causal(name: str, config: Any, architectures: list[str]) -> None:
    """BERT and its kin have a causal class too, so what counts is the class that the weights were saved from."""
    causal = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.model_type)
    suffixes = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
    saved_as_other = architectures and not any(a == causal or a.endswith(suffixes) for a in architectures)
    if causal is None or getattr(config, "is_encoder_decoder", False) or saved_as_other:
        kind = architectures[0] if architectures else config.model_type
        raise PlaygroundError(
            f"{name} is not a causal language model (it is a {kind}), so it can't continue a text token by token. "
            "Pick a model for text generation."
        )


def _config(name: str, folder: Path) -> Any:
    try:
        return AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # a config is checked by the model's own class, which may raise anything
        if "trust_remote_code" in str(error):
            raise PlaygroundError(f"{name} needs remote code of its own to run, and that is never trusted.") from error
        raise PlaygroundError(f"The config of {name} can't be read: {_first_line(error)}") from error


def _tokenizer(name: str, folder: Path) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # the Rust reader raises a bare Exception
        raise PlaygroundError(f"The tokenizer of {name} can't be read: {_first_line(error)}") from error
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise PlaygroundError(f"{name} has no tokenizer files.")
    return tokenizer


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0][:300]


def _device(device: Any) -> torch.device:
    if device in (None, "auto"):
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.mps.is_available() else "cpu")
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise PlaygroundError(f"The device {device!r} is not available here.") from error


def _check_fits(name: str, config: Any, device: torch.device, dtype: torch.dtype, stays_16_bit: bool) -> None:
    """`stays_16_bit` says that the weights are in 16 bits, and won't be expanded all at once."""
    try:
        with torch.device("meta"):
            network = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    except Exception as error:  # as for the config
        raise PlaygroundError(f"The config of {name} describes no usable model: {_first_line(error)}") from error
    is_packed = stays_16_bit and can_pack(device, dtype)
    if is_packed:  # the peak comes in the trial, which holds them all in 16 bits and one matrix in float32
        size = 2 * network.num_parameters() + 4 * max(weight.numel() for weight in network.parameters())
    else:
        size = dtype.itemsize * network.num_parameters()
    check_fits(name, size, _free_memory_on(device), can_halve=dtype.itemsize == 4 and not is_packed)


def _free_memory_on(device: torch.device) -> int:
    if device.type != "cuda":
        return free_memory()
    torch.cuda.empty_cache()  # or what torch keeps of a dropped model would count as used
    return torch.cuda.mem_get_info(device)[0]
