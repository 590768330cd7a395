"""Converting small models from their publishers' safetensors to 8-bit GGUF files, where no official one exists."""

from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

# A bfloat16 is the upper half of a float32.
BFloat16 = NDArray[np.uint16]
# A large vocabulary, widened all at once, would take gigabytes.
_ROWS_AT_ONCE = 4096


def read_tensors(file: Path) -> Iterator[tuple[str, BFloat16]]:
    for name, tensor in safetensors.deserialize(file.read_bytes()):
        yield name, np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])


def add_tensor(writer: gguf.GGUFWriter, name: str, values: BFloat16, *, exact: bool = False) -> None:
    if exact or values.ndim == 1:
        writer.add_tensor(name, _widened(values))
    else:
        eight_bit = gguf.GGMLQuantizationType.Q8_0
        parts = (_widened(values[row : row + _ROWS_AT_ONCE]) for row in range(0, len(values), _ROWS_AT_ONCE))
        writer.add_tensor(name, np.vstack([gguf.quantize(part, eight_bit) for part in parts]), raw_dtype=eight_bit)


def _widened(values: BFloat16) -> NDArray[np.float32]:
    return (values.astype(np.uint32) << 16).view(np.float32)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
