/* Start-up code and a serial port for a big-endian PowerPC with no C library. Under qemu-user
   two system calls stand in for the hardware. */

int main(void);
void casewright_dump(void (*put)(char));

static void trap(long number, long a, long b, long c)
{
    register long r0 __asm__("r0") = number, r3 __asm__("r3") = a;
    register long r4 __asm__("r4") = b, r5 __asm__("r5") = c;
    __asm__ __volatile__("sc" : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5)
        : : "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "memory");
}

static void serial_put(char c)
{
    trap(4, 1, (long)&c, 1);
}

void _start(void)
{
    int failures = main();

    casewright_dump(serial_put);
    trap(1, failures, 0, 0);
}
