/* Start-up and output for a Cortex-M under QEMU or a debugger, through semihosting. */
#include <stdint.h>

#include "board.h"

enum { WRITE_STRING = 0x04, EXIT = 0x18, EXITED_NORMALLY = 0x20026 };

int main(void);

static void semihost(uint32_t request, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = request;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text)
{
    semihost(WRITE_STRING, (uintptr_t)text);
}

void board_stop(void)
{
    semihost(EXIT, EXITED_NORMALLY);
}

void reset(void)
{
#ifdef __ARM_FP
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; /* switch the FPU on */
    __asm__ volatile("dsb\n isb");
#endif
    main();
}
