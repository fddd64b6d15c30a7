"""How an encoder is to be run, as its own files say. A trained model keeps these settings.

ONNX Runtime runs a model that has `tokenizer.json`, mean or first-token pooling, and one of
`ONNX_FILES`. Each text is prefixed with the model's default or `classification` prompt; or else its
`query` prompt, if documents have one too; or else what its family's card asks for. For another
prompt, put a copy of the model in a folder and give it a default prompt.
"""

import re
from pathlib import Path

import msgspec

from boxwrench.io.hub import ModelFiles

ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
USUAL_TOKEN_LIMIT = 256
_NO_TOKEN_LIMIT = 1_000_000  # a tokenizer without one states 1e30

# What the cards of these families ask for, where no file of theirs says it.
_PROMPTS_BY_NAME = {
    r"\be5-(small|base|large)(?!.*instruct)": "query: ",
    r"\bnomic-embed-text": "classification: ",
}
_POOLS_FIRST_TOKEN = r"\bbge-(small|base|large|m3)|\bmxbai-embed-large|\bsnowflake-arctic-embed"


class EncoderSettings(msgspec.Struct, frozen=True):
    """Where the pooling, prompt or token limit is None, the loaded network decides it."""

    source: str  # a name on the hub, or a folder's absolute path
    revision: str | None  # the hub's commit
    onnx_file: str | None  # without one, PyTorch runs the encoder
    pooling: str | None = None
    prompt: str | None = None
    token_limit: int | None = None
    lower_case: bool = False


DEFAULT = EncoderSettings(
    source="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    onnx_file=ONNX_FILES[0],
    pooling="mean",
    prompt="",
    token_limit=USUAL_TOKEN_LIMIT,
)


def read_settings(name: str) -> EncoderSettings:
    files = ModelFiles(name)
    prompt = _prompt(files)
    if any(module.get("path") == "1_Pooling" for module in files.json("modules.json")):
        files.get("1_Pooling/config.json")  # without it, the pooling would be a guess
    pooling = files.json("1_Pooling/config.json")
    onnx_file = plain_onnx_file(files)
    if onnx_file is None or (prompt and not pooling.get("include_prompt", True)):
        return EncoderSettings(source(files), files.revision, None, prompt=prompt)
    return EncoderSettings(
        source(files),
        files.revision,
        onnx_file,
        pooling=stated_pooling(files) or ("cls" if _is_named(files, _POOLS_FIRST_TOKEN) else None),
        prompt=prompt,
        token_limit=_token_limit(files),
        lower_case=bool(files.json("sentence_bert_config.json").get("do_lower_case")),
    )


def source(files: ModelFiles) -> str:
    return str(Path(files.name).resolve()) if files.is_folder else files.name


def plain_onnx_file(files: ModelFiles) -> str | None:
    """The model's ONNX file, if all that follows its transformer is mean or CLS pooling."""
    steps = {module["type"].rpartition(".")[2] for module in files.json("modules.json")}
    if not steps <= {"Transformer", "Pooling", "Normalize"}:
        return None
    if stated_pooling(files) not in (None, "mean", "cls"):
        return None
    file = files.first(ONNX_FILES)
    return file if file and files.find("tokenizer.json") else None


def stated_pooling(files: ModelFiles) -> str | None:
    config = files.json("1_Pooling/config.json")
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = config.get("pooling_mode") or flags
    mode = mode if isinstance(mode, str) else "+".join(mode)
    aliases = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
    return aliases.get(mode, mode) or None


def _prompt(files: ModelFiles) -> str:
    config = files.json("config_sentence_transformers.json")
    prompts = {name.lower(): text or "" for name, text in (config.get("prompts") or {}).items()}
    for name in ((config.get("default_prompt_name") or "").lower(), "classification"):
        if name in prompts:
            return prompts[name]
    # A model with a prompt for both sides of a search has seen no text without one.
    if prompts.get("query") and (prompts.get("document") or prompts.get("passage")):
        return prompts["query"]
    return next((text for name, text in _PROMPTS_BY_NAME.items() if _is_named(files, name)), "")


def _is_named(files: ModelFiles, pattern: str) -> bool:
    path = Path(source(files))
    # A folder in the hub's cache is models--OWNER--NAME/snapshots/COMMIT.
    name = path.parent.parent.name if path.parent.name == "snapshots" else path.name
    return bool(re.search(pattern, name.lower().replace("_", "-")))


def _token_limit(files: ModelFiles) -> int:
    if limit := files.json("sentence_bert_config.json").get("max_seq_length"):
        return limit
    limit = files.json("tokenizer_config.json").get("model_max_length") or _NO_TOKEN_LIMIT
    if limit >= _NO_TOKEN_LIMIT:
        limit = USUAL_TOKEN_LIMIT
    return min(limit, files.json("config.json").get("max_position_embeddings") or limit)
