/* Renames this thread to the name that it has, and looks at the time of the record of that. */
#include "ingest/perf_clock.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "perfabi/record.h"

static bool read_skew(const struct perf_event_attr *attr, const uint8_t *ring, uint64_t *skew)
{
    char name[16];
    if (prctl(PR_GET_NAME, name) != 0)
        return false;
    uint64_t before = pcs_clock_now();
    if (prctl(PR_SET_NAME, name) != 0)
        return false;
    struct pcs_perf_record record;
    if (!pcs_perf_decode(attr, ring, pcs_perf_header(ring).size, &record))
        return false;
    *skew = record.time - before;
    return record.type == PERF_RECORD_COMM;
}

bool pcs_perf_clock_skew(uint64_t *skew)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .comm = 1,
        .exclude_kernel = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return false;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (pages == MAP_FAILED)
        return false;
    bool found = read_skew(&attr, pages + page, skew);
    munmap(pages, 2 * page);
    return found;
}
