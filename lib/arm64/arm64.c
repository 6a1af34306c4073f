/*
 * Arm64 as a struct pcs_arch. It has no decoder of accesses: where a timer sample lands around a
 * slow access can be learned only on hardware, and a watchpoint on the word of an exclusive load
 * and store keeps the program retrying for good.
 */
#include "arch/arch.h"
#include "arm64/fingerprint.h"
#include "arm64/path.h"

/* A signal frame has the siginfo, the head of the ucontext and the fault's address before x0. */
#define X(n)                                                                                       \
    {                                                                                              \
        n, n, 39 + (n)                                                                             \
    }
#define EIGHT(n)                                                                                   \
    X(n), X((n) + 1), X((n) + 2), X((n) + 3), X((n) + 4), X((n) + 5), X((n) + 6), X((n) + 7)

static const struct pcs_register map[] = {EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24),
                                          X(PCS_ARM64_PC)};

extern const struct pcs_frame_rules pcs_arm64_frames;
extern const struct pcs_tracee_rules pcs_arm64_tracee;

const struct pcs_arch pcs_arm64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .breakpoints = 32, /* at most, with the watchpoints; the kernel knows this CPU's */
    .perf_tool_mask = (UINT64_C(1) << PCS_COUNT(map)) - 1,
    .registers = map,
    .general_count = PCS_ARM64_PC,
    .register_count = PCS_COUNT(map),
    .syscall_arguments = {0, 1, 2},
    .sp = PCS_ARM64_SP,
    .fp = PCS_ARM64_FP,
    .ip = PCS_ARM64_PC,
    .link = PCS_ARM64_LR,
    .preserved = PCS_ARM64_PRESERVED,
    .tag_bits = UINT64_C(0xff) << 56,
    .frames = &pcs_arm64_frames,
    .tracee = &pcs_arm64_tracee,
    .fingerprint = pcs_arm64_fingerprint,
};
