/* Inlined calls and variables of each kind of section, for every compiler and linker to lay out. */
#include "probe.h"

long initialised[32] = {1};
const char constant[256] = "constant";
static volatile char zeroed[1 << 20]; /* it spills into an anonymous mapping */

INLINED void leaf(volatile char *data)
{
    PROBE("outer;middle;leaf zeroed+0xfff40 probed.c", data);
}

INLINED void middle(int count)
{
    for (int i = 0; i < count; i++) {
        leaf(&zeroed[0xfff40]);
        PROBE("outer;middle initialised+0x40 probed.c", &initialised[8]);
    }
}

__attribute__((noinline, used)) void outer(int count)
{
    middle(count);
    PROBE("outer constant+0x11 probed.c", &constant[0x11]);
}

/* Discarded by --gc-sections. Its DWARF stays, at address 0, and is long enough to overlap. */
void unused(void)
{
    __asm__ volatile(".rept 20000; nop; .endr");
}

int main(int argc, char **argv)
{
    (void)argv;
    probe_begin();
    outer(argc);
    PROBE("main zeroed+0x0 probed.c", zeroed);
    return 0;
}
