"""Converting small models from their publishers' safetensors to 8-bit GGUF files, where no official one exists."""

import gguf
import numpy as np
from numpy.typing import NDArray


def add_tensor(writer: gguf.GGUFWriter, name: str, values: NDArray[np.float32], *, exact: bool = False) -> None:
    if exact or values.ndim == 1:
        writer.add_tensor(name, values)
    else:
        eight_bit = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(name, gguf.quants.quantize(values, eight_bit), raw_dtype=eight_bit)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
