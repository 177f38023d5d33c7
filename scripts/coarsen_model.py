#!/usr/bin/env python3
"""Rounds an int8 model's largest table more coarsely. The file keeps its size and format, but compresses better.

It needs numpy, safetensors and xxhash.
"""

import argparse
from pathlib import Path

import numpy
import safetensors.numpy
import xxhash
from numpy.typing import NDArray

TABLE = "state.rows"
LARGEST = 127
CHECKED = ["format_version", "rules", "architecture", "feature_groups", "storage", "training", "parents"]


def checksum(metadata: dict[str, str], tensors: dict[str, NDArray[numpy.generic]]) -> str:
    texts = [metadata[key].encode() for key in CHECKED if key in metadata]
    weights = [tensors[name].tobytes() for name in sorted(tensors)]
    return str(xxhash.xxh3_64_hexdigest(b"".join(texts + weights)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("out", type=Path, help="a new file")
    # An even step would have ties, which round with a larger error.
    parser.add_argument("--step", type=int, choices=[3, 5, 7, 9], default=9, help="weights become multiples of this")
    arguments = parser.parse_args()
    try:
        with safetensors.safe_open(arguments.model, "numpy") as file:
            metadata = file.metadata() or {}
        tensors = safetensors.numpy.load_file(arguments.model)
    except (OSError, safetensors.SafetensorError) as error:
        parser.error(f"{arguments.model} cannot be read: {error}")
    if metadata.get("storage") != "int8" or TABLE not in tensors:
        parser.error(f"{arguments.model} is no sparse model of int8; export it with --format model --precision int8")
    if metadata.get("checksum") != checksum(metadata, tensors):
        parser.error(f"{arguments.model} is damaged: its checksum does not match")

    fine = tensors[TABLE]
    coarse = numpy.round(fine / arguments.step) * arguments.step
    # A row's largest weight sets its scale. With that kept, an export as int8 rounds nothing a second time.
    tensors[TABLE] = numpy.where(abs(fine) == LARGEST, fine, coarse).astype(numpy.int8)
    metadata["checksum"] = checksum(metadata, tensors)
    try:
        with arguments.out.open("xb") as out:
            out.write(safetensors.numpy.save(tensors, metadata))
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
