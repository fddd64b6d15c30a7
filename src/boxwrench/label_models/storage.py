"""A label model's file: a NumPy archive of plain arrays, with a JSON header. Never a pickle."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike, atomic_file
from boxwrench.io.stored import check_format

FORMAT = 1


class _Version(msgspec.Struct):
    format: int


class Header(_Version):
    model: str
    settings: dict[str, Any]


def write_model(
    path: PathLike, model: str, settings: dict[str, Any], learned: dict[str, Any]
) -> None:
    arrays: dict[str, Any] = {name: np.asarray(value) for name, value in learned.items()}
    for name, array in arrays.items():
        if array.dtype.hasobject:
            raise BoxwrenchError(f"Cannot save {model}.{name}: it is not a number, text or array.")
    header = msgspec.json.encode(
        Header(FORMAT, model, settings), enc_hook=lambda value: np.asarray(value).tolist()
    )
    with atomic_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, header=np.array(header.decode()), **arrays)


def read_model(path: PathLike) -> tuple[Header, dict[str, Any]]:
    try:
        with (
            Path(path).open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
        ):
            text = str(archive["header"])
            check_format(msgspec.json.decode(text, type=_Version).format, FORMAT, path)
            arrays = {name: np.asarray(archive[name]) for name in archive if name.endswith("_")}
            header = msgspec.json.decode(text, type=Header)
    except BoxwrenchError:
        raise
    except OSError as error:
        raise BoxwrenchError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, msgspec.DecodeError, zipfile.BadZipFile, zlib.error) as error:
        raise BoxwrenchError(f"{path} is not a saved label model, or is damaged.") from error
    return header, {name: array if array.ndim else array.item() for name, array in arrays.items()}
