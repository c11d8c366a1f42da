/* The little that the firmware needs from a board. */
#ifndef BOARD_H
#define BOARD_H

void board_print(const char *text);
void board_stop(void);

#endif
