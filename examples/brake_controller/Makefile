# On the host:   make CC='casewright cc gcc' && casewright report
# On the target: make serial.log && casewright combine serial.log && casewright report
CFLAGS = -O2 -Wall
CROSS = powerpc-linux-gnu-gcc
CROSS_FLAGS = -O2 -Wall -ffreestanding -nostdlib -static -fno-pie

test: test_brake
	./test_brake

test_brake: test_brake.o brake.o
test_brake.o brake.o test_brake.ppc.o brake.ppc.o: brake.h

serial.log: firmware.elf
	qemu-ppc firmware.elf > $@

firmware.elf: board.ppc.o test_brake.ppc.o brake.ppc.o
	casewright cc $(CROSS) $(CROSS_FLAGS) $^ -o $@

# This compiler has Linux's headers, so it takes --bare. One such as arm-none-eabi-gcc does not.
%.ppc.o: %.c
	casewright cc --bare $(CROSS) $(CROSS_FLAGS) -c $< -o $@

board.ppc.o: board/board.c
	$(CROSS) $(CROSS_FLAGS) -c $< -o $@

clean:
	rm -rf *.o test_brake firmware.elf serial.log .casewright .casewright-c

.PHONY: test clean
.DELETE_ON_ERROR:
