"""Cores whose flash is hard to read, and computers whose compilers are not GNU's on Linux."""

import sys

import pytest

import functree as ft
from functree.exporters.c import compiler
from functree.exporters.c.sizes import export_bytes
from functree.exporters.c.source import c_files
from tests.analysis.by_hand import chain, classifier, split
from tests.embedded.building import (
    CORES,
    MEGA,
    STRICT,
    passed,
    run,
    run_here,
    run_on,
    self_tested,
)
from tests.embedded.random_models import random_model
from tests.support import tool

STUMP = classifier(split(ft.Threshold(0, 2.5), 0, 1))
TREE = random_model(0)
FOREST = random_model(1, leaves=6, trees=3)
MEAN = ft.Model(FOREST.schema, FOREST.trees, ft.Mean())  # its tables hold 64-bit entries


@pytest.mark.toolchain
@pytest.mark.parametrize("filler", [0, 65_000])
def test_tables_past_64_kb_on_an_atmega2560(filler, tmp_path):
    main = self_tested(tmp_path, [(TREE, {}), (MEAN, {})])
    # The linker keeps this section, and puts it before all tables in flash.
    padding = f'__asm__(".pushsection .vectors\\n.skip {filler + 2}\\n.popsection");\n'
    main.write_text(padding + main.read_text())
    assert passed(run_on(MEGA, main, "-Os"))
    symbols = [line.split() for line in run("avr-nm", main.with_suffix(".elf")).splitlines()]
    places = [int(words[0], 16) for words in symbols if "_tree_branch" in words[-1]]
    assert (max(places) >= 2**16) == bool(filler)


@pytest.mark.toolchain
def test_64_bit_entries_come_from_flash_on_avr(tmp_path):
    main = self_tested(tmp_path, [(MEAN, {})])
    assert "static const uint64_t m0_share" in (tmp_path / "m0.c").read_text()
    assert passed(run_on("atmega328p", main, "-Os"))


@pytest.mark.toolchain
@pytest.mark.parametrize("flags", ["", "-DESP8266 -DARDUINO"])
def test_the_esp8266_keeps_tables_in_flash(flags, tmp_path):
    ft.export(MEAN, tmp_path / "m.c")
    run(f"xtensa-lx106-elf-gcc {STRICT} {flags} -Os -ffreestanding -c m.c", cwd=tmp_path)
    lines = run("xtensa-lx106-elf-size -A m.o", cwd=tmp_path).split("\n")[2:-4]
    sizes = {line.split()[0]: int(line.split()[1]) for line in lines}
    assert not any(size for name, size in sizes.items() if "data" in name or "bss" in name)
    in_flash = sum(size for name, size in sizes.items() if name.startswith(".irom.text"))
    assert in_flash >= export_bytes(MEAN)
    # Flash gives only whole words, and this model reads no bytes from anywhere else.
    assembly = run("xtensa-lx106-elf-objdump -d -j .text m.o", cwd=tmp_path)
    assert "l32i" in assembly
    assert "l8ui" not in assembly
    assert "l16" not in assembly


def test_reading_by_whole_words_gives_the_same_answers(tmp_path):
    assert passed(run_here(self_tested(tmp_path, [(TREE, {}), (MEAN, {})]), "cc -DESP8266"))


@pytest.mark.toolchain
@pytest.mark.parametrize("leaves", [9_000, 30_000])
def test_no_room_on_the_core_is_its_own_error(leaves):
    tool("avr-gcc")
    with pytest.raises(compiler.TooLarge, match="too large for avr-gcc"):
        export_bytes(chain(leaves), CORES["atmega328p"][0])


def script(path, text):
    path.write_text(f"#!{sys.executable}\nimport os, sys\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_a_compiler_that_writes_no_elf_is_refused_plainly(tmp_path):
    like_apples = """
if any("--gc-sections" in word for word in sys.argv):
    sys.exit("ld: unknown option: --gc-sections")
open(sys.argv[-1], "wb").write(bytes.fromhex("cffaedfe"))"""
    with pytest.raises(ft.FunctreeError, match=r"does not write ELF files.*arm-none-eabi-gcc"):
        export_bytes(STUMP, script(tmp_path / "cc", like_apples))


def test_a_compilers_path_keeps_its_spaces_and_backslashes(tmp_path):
    ft.export(STUMP, tmp_path / "m.c")
    cc = script(tmp_path / "Program Files\\cc", "os.execvp('cc', ['cc', *sys.argv[1:]])")
    assert ft.verify(STUMP, tmp_path / "m.c", cc=cc)
    command = r'"C:\Program Files\gcc.exe" -IC:\include'
    assert compiler.words(command, windows=True) == [r"C:\Program Files\gcc.exe", r"-IC:\include"]


def test_rows_do_not_pass_through_standard_streams(tmp_path):
    """On Windows those are text, and would alter binary data."""
    ft.export(STUMP, tmp_path / "m.c")
    closing = (
        "static __attribute__((constructor)) void shut(void) { fclose(stdin); fclose(stdout); }"
    )
    (tmp_path / "shut.h").write_text(f"#include <stdio.h>\n{closing}\n")
    assert ft.verify(STUMP, tmp_path / "m.c", cc=f"cc -include {tmp_path / 'shut.h'}")


def test_a_stale_source_does_not_compile_with_the_new_header(tmp_path):
    ft.export(STUMP, tmp_path / "m.c")
    retrained = classifier(split(ft.Threshold(0, 2.75), 0, 1))
    assert not ft.verify(retrained, tmp_path / "m.c")
    (tmp_path / "m.h").write_text(c_files(retrained, "m").files[".h"])
    with pytest.raises(ft.FunctreeError, match="the header is from another export"):
        compiler.flash_bytes(tmp_path / "m.c", "cc")


def test_a_misspelt_option_is_named(tmp_path):
    with pytest.raises(ft.FunctreeError, match=r"optimise.*did you mean 'optimize'"):
        ft.export(STUMP, tmp_path / "m.c", optimise="size")


def test_the_header_says_what_to_pass_for_a_category_never_seen():
    tint = ft.Feature("tint", "category", ("blue",), pooled=("red",), pools_unseen=True)
    model = classifier(split(ft.Categories(0, [[0], [1]]), 0, 1), tint)
    assert "not listed, put\n * M_CATEGORY_TINT_OTHER." in c_files(model, "m").files[".h"]
