"""Running the user's C compiler on an export, and asking it how much flash that takes."""

import os
import re
import shlex
import shutil
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from functree.errors import FunctreeError, Option
from functree.exporters.c.header import Interface, read_interface
from functree.exporters.files import FilePath

_ERROR_CHARACTERS = 2000
_ELF_NO_BITS, _ELF_ALLOCATED = 8, 2
_TOO_LARGE = re.compile("too large|will not fit|not within region|overflowed by|exceeds maximum")


class TooLarge(FunctreeError):
    """The compiler or the linker found no room for an export on its core."""


def exported_interface(path: Path) -> Interface:
    """The interface of the export at `path`, which is its `.c` or its header."""
    return read_interface(header_text(path), str(path.with_suffix(".h")))


def header_text(path: Path) -> str:
    header = path.with_suffix(".h")
    try:
        return header.read_text("utf-8", "replace")
    except OSError as error:
        raise FunctreeError(f"cannot read {header}: {error.strerror}") from error


def export_arguments(path: Path) -> list[str]:
    """What a compiler needs to be told in order to build the export into a program."""
    alone = path.suffix.lower() == ".h" and exported_interface(path).single_header
    source = [] if alone else [path.absolute().with_suffix(".c")]
    return ["-iquote", str(path.absolute().parent), *map(str, source)]


def compile_c(cc: str | None, arguments: Sequence[str], defaults: Sequence[str] = ()) -> None:
    """Run the command `cc`, or $CC, or "cc". Its own flags override the `defaults`."""
    command = cc or os.environ.get("CC") or "cc"
    try:
        program, *flags = words(command, windows=os.name == "nt")
        # Flags go before the first of the command's own, so that "ccache gcc" stays together.
        first = next((i for i, flag in enumerate(flags) if flag.startswith("-")), len(flags))
        line = [program, *flags[:first], *defaults, *flags[first:], *arguments]
        done = subprocess.run(line, capture_output=True, text=True, errors="replace")
    except (OSError, ValueError) as error:
        raise FunctreeError(
            f"cannot run the C compiler {command!r} ({error}): install it, or name another with ",
            Option("cc"),
        ) from error
    if not done.returncode:
        return
    said = done.stderr[:_ERROR_CHARACTERS]
    if _TOO_LARGE.search(done.stderr):
        raise TooLarge(f"the export is too large for {command}: shrink the model\n{said}")
    raise FunctreeError(f"{command} failed on the export:\n{said}")


def words(command: str, windows: bool) -> list[str]:
    """A command's words. A program's whole path is one, and on Windows a backslash is text."""
    if shutil.which(command):
        return [command]
    return shlex.split(command.replace("\\", "\\\\") if windows else command)


def flash_bytes(path: FilePath, cc: str) -> int:
    """The flash that an export's `predict` takes: code, tables and any library helpers it calls.

    `cc` is a compiler command, such as "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb".
    """
    path = Path(path)
    api = exported_interface(path)
    with TemporaryDirectory() as scratch:
        entry, arguments = f"{api.prefix}_predict", export_arguments(path)
        if api.single_header:
            caller = Path(scratch, "caller.c")
            caller.write_text(
                f'#include "{path.name}"\n'
                f"{api.result} functree_entry(const {api.inputs.c_type} *x)\n"
                f"{{ return {entry}(x); }}\n",
                "utf-8",
            )
            entry, arguments = "functree_entry", [*arguments, str(caller)]
        return link_alone(entry, arguments, cc, Path(scratch, "image.elf"))


def link_alone(entry: str, arguments: Sequence[str], cc: str, image: Path) -> int:
    """Link an image of just the function `entry` and what it uses, and return its size."""
    defaults = ["-Os", "-ffunction-sections", "-fdata-sections", "-fno-asynchronous-unwind-tables"]
    linking = ["-static", "-nostartfiles", f"-Wl,--gc-sections,--build-id=none,-e,{entry}"]
    try:
        compile_c(cc, [*arguments, *linking, "-o", str(image)], defaults)
    except FunctreeError:
        # Other linkers, as on macOS, know none of those flags. An object file shows which this is.
        empty = image.with_name("empty.c")
        empty.write_text("int functree_empty;\n")
        compile_c(cc, ["-c", str(empty), "-o", str(image)])
        _require_elf(image.read_bytes(), cc)
        raise
    return _loaded_bytes(image.read_bytes(), cc)


def _require_elf(image: bytes, cc: str) -> None:
    if not image.startswith(b"\x7fELF"):
        raise FunctreeError(
            f"{cc} does not write ELF files, so their flash cannot be measured: name your board's "
            "compiler, as in ",
            Option("cc", "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb"),
        ) from None


def _loaded_bytes(image: bytes, cc: str) -> int:
    """The total of the sections that have contents and are loaded onto the device."""
    _require_elf(image, cc)
    order, word = "<>"[image[5] - 1], "IQ"[image[4] - 1]
    start, stride, count = struct.unpack_from(f"{order}24x3{word}10x2H", image)[2:]
    sections = (
        struct.unpack_from(f"{order}4xI4{word}", image, start + i * stride) for i in range(count)
    )
    return sum(
        size
        for kind, flags, _, _, size in sections
        if flags & _ELF_ALLOCATED and kind != _ELF_NO_BITS
    )
