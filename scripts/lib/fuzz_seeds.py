"""Usage: fuzz_seeds.py CORPUS FOLDER...

Copies the small models under the folders into the fuzzer's corpus. A case with recorded inputs
goes in a second time with all but the first made constants, since the fuzzer would hardly guess
them.
"""

import sys
from pathlib import Path

import onnx

LARGEST_SEED = 128 * 1024


def with_constants(file: Path) -> bytes | None:
    recorded = file.parent / "test_data_set_0"
    if not (recorded / "input_1.pb").exists():
        return None
    model = onnx.ModelProto.FromString(file.read_bytes())
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in constants]
    for index, value in enumerate(inputs[1:], start=1):
        path = recorded / f"input_{index}.pb"
        if value.type.HasField("tensor_type") and path.exists():
            tensor = model.graph.initializer.add()
            tensor.ParseFromString(path.read_bytes())
            tensor.name = value.name
    return bytes(model.SerializeToString())


def main() -> None:
    corpus, *folders = map(Path, sys.argv[1:])
    files = sorted(file for folder in folders for file in folder.rglob("model.onnx"))
    seeds = {seed for file in files for seed in (file.read_bytes(), with_constants(file))
             if seed and len(seed) <= LARGEST_SEED}
    for number, seed in enumerate(sorted(seeds)):
        (corpus / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main()
