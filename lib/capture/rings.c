#include "capture/rings.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/cpus.h"
#include "perfabi/record.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,

    /* A ring holds a tenth of a second: that long, the drain thread may be kept off its CPU. */
    FILLS_PER_SECOND = 10,
    UNKNOWN_RATE = 10000, /* a guess, for events that come as often as the program makes them */
    SAMPLE_BYTES = 512,   /* without the stack: registers and a call chain */

    LEAST_WANTED = 512 * KIB,
    MOST_WANTED = 32 * MIB,
    MOST_WANTED_IN_ALL = 512 * MIB,
    LEAST_USABLE = 128 * KIB, /* two of the largest records */

    TASK_RING_WANTED = 512 * KIB,
    TASK_RING_MODEST = 256 * KIB,
};

static double bytes_per_second(const struct perf_event_attr *attr)
{
    double rate = UNKNOWN_RATE;
    if (attr->freq)
        rate = (double)attr->sample_freq;
    else if (pcs_perf_is_clock(attr) && attr->sample_period)
        rate = (double)PCS_SECOND / (double)attr->sample_period;
    /* In the ring a stack takes all the room that was asked for, however little of it is used. */
    return rate * (SAMPLE_BYTES + attr->sample_stack_user);
}

size_t pcs_rings_size_for(const struct pcs_events *events, int cpu_count)
{
    double wanted = 0;
    for (size_t i = 0; i < events->list.count; i++)
        if (!events->list.items[i].is_pushed)
            wanted += bytes_per_second(&events->list.items[i].perf.attr) / FILLS_PER_SECOND;
    size_t most = PCS_MIN(MOST_WANTED, MOST_WANTED_IN_ALL / cpu_count), size = LEAST_WANTED;
    while ((double)size < wanted && size * 2 <= most)
        size *= 2;
    return size;
}

static bool add_ring(struct pcs_rings *rings, int cpu, bool for_tasks, size_t size)
{
    size = PCS_MAX(size, (size_t)getpagesize());
    struct perf_event_attr attr = pcs_idle_attr();
    attr.disabled = 1;
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(size / 4);
    int fd = pcs_perf_event_open(&attr, 0, cpu, -1, 0);
    if (fd < 0)
        return false;
    PCS_VEC_PUSH(rings, (struct pcs_cpu_ring){.fd = fd, .cpu = cpu, .for_tasks = for_tasks});
    return pcs_ring_map(&rings->items[rings->count - 1].ring, fd, size);
}

static bool add_rings(struct pcs_rings *rings, const struct pcs_cpus *cpus, bool for_tasks,
                      size_t size)
{
    for (int cpu = 0; cpu < PCS_MAX_CPUS; cpu++)
        if (pcs_cpus_has(cpus, cpu) && !add_ring(rings, cpu, for_tasks, size))
            return false;
    return true;
}

bool pcs_rings_open(struct pcs_rings *rings, const struct pcs_cpus *online,
                    const struct pcs_cpus *sampled, size_t sample_bytes,
                    const struct pcs_notes *notes, struct pcs_error *error)
{
    static const char cure[] = "raise ulimit -l or kernel.perf_event_mlock_kb, or run with "
                               "CAP_IPC_LOCK";
    size_t samples = sample_bytes, tasks = TASK_RING_WANTED;
    while (!add_rings(rings, online, true, tasks) || !add_rings(rings, sampled, false, samples)) {
        pcs_error_set_errno(error, "cannot make the kernel's rings");
        pcs_rings_close(rings);
        if (error->errnum != EPERM && error->errnum != ENOMEM)
            return false;
        if (tasks <= TASK_RING_MODEST && samples <= LEAST_USABLE)
            return PCS_FAIL(error, "too little memory may be locked for the kernel's rings; %s",
                            cure);
        if (tasks <= TASK_RING_MODEST)
            samples /= 2;
        tasks = PCS_MIN(TASK_RING_MODEST, samples / 2);
    }
    if (samples < sample_bytes)
        pcs_note(notes,
                 "rings of %zu KiB, not %zu, fit in locked memory, so a burst may lose samples; %s",
                 samples / KIB, sample_bytes / KIB, cure);
    return true;
}

void pcs_rings_close(struct pcs_rings *rings)
{
    for (size_t i = 0; i < rings->count; i++) {
        pcs_ring_unmap(&rings->items[i].ring);
        close(rings->items[i].fd);
    }
    PCS_VEC_FREE(rings);
}

/* Setting a thread's name makes a COMM record on its CPU, even if the name stays the same. */
static bool rename_on(int cpu)
{
    cpu_set_t before[PCS_MAX_CPUS / CPU_SETSIZE];
    char name[16];
    if (sched_getaffinity(0, sizeof before, before) != 0 || !pcs_cpus_pin_self(cpu))
        return false;
    bool renamed = prctl(PR_GET_NAME, name) == 0 && prctl(PR_SET_NAME, name) == 0;
    sched_setaffinity(0, sizeof before, before);
    return renamed;
}

bool pcs_ring_pending_loss(struct pcs_cpu_ring *ring, uint64_t *count)
{
    struct perf_event_attr attr = pcs_idle_attr();
    attr.comm = 1;
    *count = 0;
    int fd = pcs_perf_event_open(&attr, 0, ring->cpu, -1, 0);
    if (fd < 0)
        return false;
    bool written = ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 && rename_on(ring->cpu);
    close(fd);

    struct pcs_buffer scratch = {0};
    struct pcs_perf_record record;
    pcs_ring_begin(&ring->ring);
    for (const struct perf_event_header *header; (header = pcs_ring_next(&ring->ring, &scratch));)
        if (header->type == PERF_RECORD_LOST &&
            pcs_perf_decode(&attr, header, header->size, &record))
            *count += record.lost;
    pcs_buffer_free(&scratch);
    return written;
}
