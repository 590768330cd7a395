"""Converting models from their publishers' safetensors to GGUF files, where no official one exists."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (It teaches numpy bfloat16, so that a tensor can be read without its whole file.)
import numpy as np
import safetensors
from numpy.typing import NDArray

# A bfloat16 is the upper half of a float32.
BFloat16 = NDArray[np.uint16]
# Told the size in bytes of each source tensor that is done.
Advance = Callable[[int], object]

EXACT, EIGHT_BIT, FOUR_BIT = (gguf.GGMLQuantizationType[name] for name in ("F32", "Q8_0", "Q4_0"))
# A large vocabulary, widened all at once, would take gigabytes.
_ROWS_AT_ONCE = 256


def read_tensors(files: Iterable[Path], advance: Advance) -> Iterator[tuple[str, BFloat16]]:
    for file in files:
        with safetensors.safe_open(file, framework="numpy") as tensors:
            for name in tensors.offset_keys():
                values = tensors.get_tensor(name).view(np.uint16)
                yield name, values
                advance(values.nbytes)


def add_tensor(writer: gguf.GGUFWriter, name: str, values: BFloat16, kind: gguf.GGMLQuantizationType) -> None:
    if kind == EXACT or values.ndim == 1:
        writer.add_tensor(name, _widened(values))
    else:
        parts = (_widened(values[row : row + _ROWS_AT_ONCE]) for row in range(0, len(values), _ROWS_AT_ONCE))
        writer.add_tensor(name, np.vstack([gguf.quantize(part, kind) for part in parts]), raw_dtype=kind)


def _widened(values: BFloat16) -> NDArray[np.float32]:
    return (values.astype(np.uint32) << 16).view(np.float32)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
