"""Counting the instructions that a linked function `entry(x)` executes on emulated cores."""

import ctypes
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import unicorn
from unicorn import arm_const as arm

from functree.exporters.c.compiler import compile_c

_LOAD_ADDRESS, _ROW, _STACK, _RETURN = 0x8000, 0x20000000, 0x20010000, 0x100
_GPIOR0, _AVR_RUNNING = 0x3E, 2

# Reads each row from a spare register, and writes to it just before and after each call.
_AVR_MAIN = """
#include <avr/io.h>
#include <stdint.h>
{result} entry(const {kind} *x);
int main(void)
{{
    static {kind} x[{features}];
    for (;;) {{
        for (unsigned i = 0; i < sizeof x; i++) ((volatile uint8_t *)x)[i] = GPIOR0;
        GPIOR0 = 0;
        entry(x);
        GPIOR0 = 0;
    }}
}}
"""
_AVR_CALL = 4  # two loads of the argument, the call and the second write


def _binary(image: Path, objcopy: str) -> bytes:
    subprocess.run([objcopy, "-O", "binary", image, image.with_suffix(".bin")], check=True)
    return image.with_suffix(".bin").read_bytes()


def run_arm(image: Path, rows: np.ndarray, in_fpu: bool) -> tuple[float, np.ndarray]:
    """The mean instructions a row, and the 32 bits that each call returned."""
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    core.mem_map(0, 2**23)
    core.mem_map(_ROW, _STACK - _ROW)
    core.mem_write(_LOAD_ADDRESS, _binary(image, "arm-none-eabi-objcopy"))
    entry = int.from_bytes(image.read_bytes()[24:28], "little")
    steps, results = [], []
    core.hook_add(unicorn.UC_HOOK_CODE, lambda *_: steps.append(None))
    for row in rows:
        core.mem_write(_ROW, row.tobytes())
        core.reg_write(arm.UC_ARM_REG_R0, _ROW)
        core.reg_write(arm.UC_ARM_REG_SP, _STACK)
        core.reg_write(arm.UC_ARM_REG_LR, _RETURN | 1)
        core.emu_start(entry, _RETURN)
        results.append(core.reg_read(arm.UC_ARM_REG_S0 if in_fpu else arm.UC_ARM_REG_R0))
    return len(steps) / len(rows), np.array(results, np.uint32)


def run_avr(compiled: Path, rows: np.ndarray, cc: str, kind: str, result: str) -> float:
    """The mean instructions a row for an object file, stepping simavr's library one at a time."""
    main, image = compiled.with_name("main.c"), compiled.with_name("avr.elf")
    main.write_text(_AVR_MAIN.format(kind=kind, result=result, features=rows.shape[1]))
    compile_c(cc, ["-Os", "-Wl,--gc-sections", str(main), str(compiled), "-o", str(image)])
    code = _binary(image, "avr-objcopy")

    simavr, pointer = ctypes.CDLL("libsimavr.so.2"), ctypes.c_void_p
    simavr.avr_make_mcu_by_name.restype = pointer
    core = pointer(simavr.avr_make_mcu_by_name(b"atmega328p"))
    simavr.avr_init(core)
    simavr.avr_loadcode(core, code, len(code), 0)
    feed, marks, step = iter(rows.tobytes()), [], 0
    read = ctypes.CFUNCTYPE(ctypes.c_uint8)(lambda: next(feed))
    write = ctypes.CFUNCTYPE(None)(lambda: marks.append(step))
    simavr.avr_register_io_read(core, _GPIOR0, read, None)
    simavr.avr_register_io_write(core, _GPIOR0, write, None)
    while len(marks) < 2 * len(rows):
        assert simavr.avr_run(core) == _AVR_RUNNING
        step += 1
    return np.mean([end - start for start, end in pairwise(marks)][::2]) - _AVR_CALL
