/* Output for an ATmega328P at 16 MHz, such as an Arduino Uno's, at 9600 baud. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

#include "board.h"

void board_print(const char *text)
{
    UBRR0 = 103;
    UCSR0B = 1 << TXEN0;
    for (; *text; text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = (uint8_t)*text;
    }
}

void board_stop(void)
{
    cli();
    sleep_mode();
}
