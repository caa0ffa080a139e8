"""This machine's processor, and what it lacks for a target to count."""

import platform
import re
from pathlib import Path

# As Linux names them, on x86 and on ARM.
SIXTEEN_BITS = ("avx512_bf16", "amx_bf16", "asimdhp")
EIGHT_BITS = ("avx_vnni", "avx512_vnni", "amx_int8", "asimddp", "i8mm")
OTHERS = ("avx2", "avx512f", "avx512_fp16", "asimd", "sve", "bf16")


def field(pattern: str) -> str:
    match = re.search(rf"^(?:{pattern})\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else ""


def those_present(flags: tuple[str, ...]) -> list[str]:
    present = field("flags|Features").split()
    return [flag for flag in flags if flag in present]


def description() -> str:
    flags = those_present(OTHERS + SIXTEEN_BITS + EIGHT_BITS)
    return f"{field('model name') or platform.machine()} ({', '.join(flags)})"


def lack_for_16_bits() -> str | None:
    return None if those_present(SIXTEEN_BITS) else "no BF16, AMX or ARM float16"


def lack_for_8_bits() -> str | None:
    return None if those_present(EIGHT_BITS) else "no VNNI, AMX or ARM dot product"
