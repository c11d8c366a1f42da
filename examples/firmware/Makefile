# Fits a model to a budget of flash, exports it, and runs it on three emulated cores: `make`, or
# `make cortex-m0`. The budget is for all of `predict`, code and tables, on the Cortex-M0.
FUNCTREE ?= functree
BUILD ?= build
FLASH ?= 512

CFLAGS = -std=c99 -Os -Wall -Wextra -Werror -ffunction-sections -fdata-sections -Wl,--gc-sections
SOURCES = main.c $(BUILD)/penguins.c $(BUILD)/self_test.c
ARM = arm-none-eabi-gcc $(CFLAGS) -mthumb -nostdlib -T cortex_m.ld -I $(BUILD) $(SOURCES) cortex_m.c
M0 = arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb
QEMU = qemu-system-arm -display none -semihosting

.PHONY: all cortex-m0 cortex-m4f atmega328p
all: cortex-m0 cortex-m4f atmega328p

cortex-m0: $(SOURCES)
	$(ARM) -mcpu=cortex-m0 -lgcc -o $(BUILD)/$@.elf
	$(QEMU) -M microbit -kernel $(BUILD)/$@.elf

cortex-m4f: $(SOURCES)
	$(ARM) -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -lgcc -o $(BUILD)/$@.elf
	$(QEMU) -M mps2-an386 -kernel $(BUILD)/$@.elf

atmega328p: $(SOURCES)
	avr-gcc $(CFLAGS) -mmcu=$@ -I $(BUILD) $(SOURCES) atmega328p.c -o $(BUILD)/$@.elf
	simavr -m $@ -f 16000000 $(BUILD)/$@.elf

$(BUILD)/penguins.json: ../penguins.csv
	mkdir -p $(BUILD)
	$(FUNCTREE) fit $< --target species --max-bytes $(FLASH) --cc "$(M0)" -o $@

$(BUILD)/penguins.c: $(BUILD)/penguins.json
	$(FUNCTREE) export $< --cc "$(M0)" -o $@

$(BUILD)/self_test.c: $(BUILD)/penguins.c
	$(FUNCTREE) verify $(BUILD)/penguins.json $< --emit-test $@
