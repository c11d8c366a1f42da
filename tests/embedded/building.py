"""Building several exports into one program, here or for an emulated core, and running it."""

import subprocess
import warnings

import numpy as np

import functree as ft
from functree.analysis.witnesses import witnesses
from functree.deploy.c_self_test import self_test
from tests.support import ROOT, tool

FIRMWARE = ROOT / "examples" / "firmware"
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wdouble-promotion -Werror"

_ARM = "-mthumb -nostdlib -T cortex_m.ld cortex_m.c -lgcc"
_QEMU = "qemu-system-arm -display none -semihosting -M"
# For each core: how to compile, how to link in the firmware example's folder, and how to run.
CORES = {
    "cortex-m0": ("arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb", _ARM, f"{_QEMU} microbit -kernel"),
    "cortex-m4f": (
        "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
        _ARM,
        f"{_QEMU} mps2-an386 -kernel",
    ),
    "atmega328p": ("avr-gcc -mmcu=atmega328p", "atmega328p.c", "simavr -m atmega328p -f 16000000"),
}
MEGA = ("avr-gcc -mmcu=atmega2560", "atmega328p.c", "simavr -m atmega2560 -f 16000000")


def run(command, *arguments, cwd=None):
    """What a command prints. It must succeed."""
    program, *words = command.split()
    done = subprocess.run(
        [tool(program), *words, *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        cwd=cwd,
        timeout=120,
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[:4000]
    return done.stdout + done.stderr


def self_tested(folder, exports, rows=None):
    """A C file that runs each `(model, options)` on its witnesses, and prints what fails."""
    includes, checks = ['#include "board.h"'], []
    for index, (model, options) in enumerate(exports):
        path = folder / f"m{index}.{'h' if options.get('single_header') else 'c'}"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ft.FunctreeNotice)
            ft.export(model, path, **options)
        matrix = witnesses(model) if rows is None else np.vstack([witnesses(model), rows[index]])
        (folder / f"t{index}.c").write_text(self_test(model, path, matrix))
        includes += [f'#include "{path.name}"', f'#include "t{index}.c"']
        checks.append(f'if (m{index}_self_test()) board_print("m{index} FAILED\\n");')
    main = ["int main(void) {", *checks, 'board_print("finished\\n"); board_stop(); return 0; }\n']
    (folder / "main.c").write_text("\n".join(includes + main))
    return folder / "main.c"


def run_here(main, cc):
    board = main.with_name("board.c")
    board.write_text(
        '#include <stdio.h>\n#include "board.h"\n'
        "void board_print(const char *text) { fputs(text, stdout); }\nvoid board_stop(void) {}\n"
    )
    run(f"{cc} {STRICT}", "-I", FIRMWARE, main, board, "-o", main.with_suffix(""))
    return run("env", main.with_suffix(""))


def run_on(core, main, flags):
    cc, link, emulator = CORES.get(core, core)
    sections = "-ffunction-sections -fdata-sections"
    compiled, image = main.with_suffix(".o"), main.with_suffix(".elf")
    run(f"{cc} -std=c99 {STRICT} {flags} {sections}", "-I", FIRMWARE, "-c", main, "-o", compiled)
    run(f"{cc} -Os -Wl,--gc-sections", compiled, *link.split(), "-o", image, cwd=FIRMWARE)
    return run(emulator, image)


def passed(output):
    return "finished" in output and "FAILED" not in output


def tamper(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
