"""Prints engine/onnx/signatures.inc from the schemas of the installed onnx package.

Usage: write_signatures.py docs/operators.md
"""
import re
import sys
from pathlib import Path

import onnx.defs

# Older exporters wrote attributes that no schema has.
FIRST_CHECKED_OPSET = 7
MANY = 2**31 - 1


def signature(schema: onnx.defs.OpSchema) -> str:
    counts = ["kMany" if n == MANY else str(n) for n in (schema.max_input, schema.max_output)]
    return f'{", ".join(counts)}, "{" ".join(sorted(schema.attributes))}"'


def main() -> None:
    supported = set(re.findall(r"[\w.]+", Path(sys.argv[1]).read_text(encoding="utf-8")))
    rows: dict[str, dict[int, str]] = {}
    for schema in sorted(onnx.defs.get_all_schemas_with_history(),
                         key=lambda schema: (schema.name, schema.since_version)):
        if schema.domain or schema.deprecated or schema.name not in supported:
            continue
        versions = rows.setdefault(schema.name, {})
        if list(versions.values())[-1:] != [signature(schema)]:
            versions[max(schema.since_version, FIRST_CHECKED_OPSET)] = signature(schema)

    print(f"// Written by scripts/lib/write_signatures.py, from ONNX {onnx.__version__}.")
    for name, versions in rows.items():
        for since, text in versions.items():
            print(f'{{"{name}", {since}, {text}}},')


if __name__ == "__main__":
    main()
