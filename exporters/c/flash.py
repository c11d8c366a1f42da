"""Where each core keeps constant tables, and how it reads them.

`$_READ8(array, i)` to `$_READ64` give one entry. `$_ROW(array, i)` is the `$_PLACE` of a row of
bytes, which `$_BYTE(place + j)` reads. No other pointer to a table is safe on every core.
"""

FLASH = """\
#if defined(__AVR__)
#include <avr/pgmspace.h>
#ifdef __clang__ /* which ignores PROGMEM */
#define $_FLASH(array) __attribute__((section(".progmem.data." #array)))
#else
#define $_FLASH(array) PROGMEM
#endif
#ifdef __AVR_HAVE_ELPM__ /* a table may lie past 64 KB, where pointers do not reach */
#define $_PLACE uint32_t
#define $_ROW(array, i) \\
    (__extension__ pgm_get_far_address(array) + (uint32_t)(i) * sizeof *(array))
#define $_LOAD(size, place) pgm_read_##size##_far(place)
#else
#define $_PLACE const uint8_t *
#define $_ROW(array, i) ((const uint8_t *)&(array)[i])
#define $_LOAD(size, place) pgm_read_##size(place)
#endif
#define $_BYTE(place) $_LOAD(byte, place)
#define $_READ8(array, i) $_LOAD(byte, $_ROW(array, i))
#define $_READ16(array, i) $_LOAD(word, $_ROW(array, i))
#define $_READ32(array, i) $_LOAD(dword, $_ROW(array, i))
#define $_READ64(array, i) \\
    ((uint64_t)$_LOAD(dword, $_ROW(array, i) + 4) << 32 | $_READ32(array, i))
#elif defined(ESP8266) || (defined(__XTENSA__) && defined(__XTENSA_CALL0_ABI__))
/* Plain constants would go to RAM, and flash gives only whole, aligned words. */
#ifdef ARDUINO
#define $_FLASH(array) __attribute__((section(".irom.text." #array), aligned(4)))
#else
#define $_FLASH(array) __attribute__((section(".irom.text"), aligned(4)))
#endif
static inline __attribute__((unused)) uint32_t @_from_flash(uintptr_t place)
{
    return *(const volatile uint32_t *)(place - place % 4u) >> place % 4u * 8u;
}
#define $_PLACE uintptr_t
#define $_ROW(array, i) ((uintptr_t)&(array)[i])
#define $_BYTE(place) ((uint8_t)@_from_flash(place))
#define $_READ8(array, i) $_BYTE($_ROW(array, i))
#define $_READ16(array, i) ((uint16_t)@_from_flash($_ROW(array, i)))
#define $_READ32(array, i) @_from_flash($_ROW(array, i))
#define $_READ64(array, i) \\
    ((uint64_t)@_from_flash($_ROW(array, i) + 4) << 32 | $_READ32(array, i))
#else
#define $_FLASH(array)
#define $_PLACE const uint8_t *
#define $_ROW(array, i) (array)[i]
#define $_BYTE(place) (*(place))
#define $_READ8(array, i) (array)[i]
#define $_READ16(array, i) (array)[i]
#define $_READ32(array, i) (array)[i]
#define $_READ64(array, i) (array)[i]
#endif
"""


def reach_check(table_bytes: int) -> str:
    """What stops a build in which the tables would push all other constants out of reach."""
    if table_bytes < 2**16:
        return ""
    return '#ifdef __AVR__\n#error "these tables are too large for AVR\'s first 64 KB"\n#endif\n'
