/* The micro:bit's memory, which the MPS2 board also has. */
MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 256K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
ENTRY(reset)
SECTIONS {
    .text : {
        LONG(ORIGIN(ram) + LENGTH(ram))
        LONG(reset | 1)
        *(.text* .rodata*)
    } > flash
    .data : { *(.data* .bss*) } > ram
}
ASSERT(SIZEOF(.data) == 0, "this start-up code does not set up writable globals")
