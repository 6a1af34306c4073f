#include "capture/cpus.h"

#include <ctype.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

static void add_range(struct pcs_cpus *cpus, long first, long last)
{
    for (long cpu = first; cpu <= last; cpu++)
        cpus->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

int pcs_cpus_count(const struct pcs_cpus *cpus)
{
    int count = 0;
    for (size_t i = 0; i < PCS_COUNT(cpus->bits); i++)
        count += __builtin_popcountll(cpus->bits[i]);
    return count;
}

/* Returns -1 if no CPU's number is at `*at`. */
static long take_cpu(const char **at)
{
    if (!isdigit((unsigned char)**at))
        return -1;
    char *end;
    long cpu = strtol(*at, &end, 10);
    *at = end;
    return cpu < PCS_MAX_CPUS ? cpu : -1;
}

bool pcs_cpus_parse(struct pcs_cpus *cpus, const char *text, struct pcs_error *error)
{
    for (const char *at = text;; at++) {
        long first = take_cpu(&at), last = first;
        if (*at == '-') {
            at++;
            last = take_cpu(&at);
        }
        bool ends = *at == '\0' || strcmp(at, "\n") == 0;
        if (first < 0 || last < first || !(ends || *at == ','))
            return PCS_FAIL(error, "'%s' is not a list of CPUs such as 0-3,8", text);
        add_range(cpus, first, last);
        if (ends)
            return true;
    }
}

void pcs_cpus_online(struct pcs_cpus *cpus)
{
    struct pcs_buffer text = {0};
    struct pcs_error ignored;
    /* A chroot may have no /sys. */
    if (!pcs_read_kernel_file("/sys/devices/system/cpu/online", &text) ||
        !pcs_cpus_parse(cpus, pcs_buffer_text(&text), &ignored))
        add_range(cpus, 0, PCS_MIN(sysconf(_SC_NPROCESSORS_ONLN), PCS_MAX_CPUS) - 1);
    pcs_buffer_free(&text);
}

/* Real-time priority always preempts. Without it, the shortest time slice mostly does. */
void pcs_cpus_hurry_self(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } fair = {sizeof fair, SCHED_OTHER, .nice = nice(0), .runtime = PCS_MILLISECOND / 10};
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
        syscall(SYS_sched_setattr, 0, &fair, 0);
}

bool pcs_cpus_pin_self(int cpu)
{
    struct pcs_cpus only = {0};
    if (cpu >= 0 && cpu < PCS_MAX_CPUS)
        only.bits[cpu / 64] = UINT64_C(1) << cpu % 64;
    return syscall(SYS_sched_setaffinity, 0, sizeof only.bits, only.bits) == 0;
}
