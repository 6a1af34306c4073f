/*
 * A watchpoint goes to a word of a hot line, chosen by chance so that no periodic writer can keep
 * out of step with it. If nothing happens it soon moves on. If it is hit it stays for a while,
 * since a rare writer must be seen several times, and watches writes and all accesses by turns,
 * since reads would otherwise use up every arming.
 */
#include "capture/watchpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/index.h"
#include "capture/ring.h"

#define GLANCE (20 * PCS_MILLISECOND)    /* at a word that has given no hit */
#define PATIENCE (300 * PCS_MILLISECOND) /* for the next hit at one that has */

/* asm/perf_regs.h: ax to flags, and r8 to r15. */
#define GENERAL_REGISTERS 0xff03ffU

enum {
    WORD_BYTES = 8,
    WORDS_IN_LINE = PCS_HOT_LINE_BYTES / WORD_BYTES,
    HITS_PER_ARMING = 2, /* a load, and the store that follows it */
    HITS_PER_STAY = 32,
};

struct slot {
    int fd;
    uint64_t id;
    uint64_t address;
    enum pcs_watch_kind kind;
    int armed_for;   /* hits; the kernel's count, which arming can only add to */
    unsigned hits;   /* at this address */
    uint64_t leaves; /* the time to move on */
};

struct pcs_watchpoints {
    struct pcs_watch_list list;
    struct pcs_hit_sink sink;
    struct slot slots[PCS_WATCHPOINTS];
    size_t count;
    struct pcs_ring ring;
    struct pcs_buffer scratch;
    uint64_t draws;
};

struct perf_event_attr pcs_watchpoint_attr(enum pcs_watch_kind kind)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = kind == PCS_WATCH_WRITES ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW,
        .bp_len = WORD_BYTES,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_REGS_USER,
        .sample_regs_user = GENERAL_REGISTERS,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static bool open_slot(struct pcs_watchpoints *points)
{
    struct perf_event_attr attr = pcs_watchpoint_attr(PCS_WATCH_ACCESSES);
    attr.bp_addr = points->list.lines[0].address;
    struct slot slot = {.fd = pcs_perf_event_open(&attr, (int)points->list.thread.tid, -1, -1, 0)};
    if (slot.fd < 0)
        return false;
    if (ioctl(slot.fd, PERF_EVENT_IOC_ID, &slot.id) == 0 &&
        (points->count ? ioctl(slot.fd, PERF_EVENT_IOC_SET_OUTPUT, points->slots[0].fd) == 0
                       : pcs_ring_map(&points->ring, slot.fd, (size_t)getpagesize()))) {
        points->slots[points->count++] = slot;
        return true;
    }
    int cause = errno;
    close(slot.fd);
    errno = cause;
    return false;
}

struct pcs_watchpoints *pcs_watchpoints_open(const struct pcs_watch_list *list,
                                             struct pcs_hit_sink sink, int *refusal)
{
    struct pcs_watchpoints *points = PCS_NEW(struct pcs_watchpoints);
    *points = (struct pcs_watchpoints){
        .list = *list, .sink = sink, .draws = (uint64_t)list->thread.tid << 32};
    *refusal = 0;
    while (points->count < PCS_WATCHPOINTS && !*refusal)
        *refusal = open_slot(points) ? 0 : errno;
    if (points->count)
        return points;
    free(points);
    return NULL;
}

void pcs_watchpoints_close(struct pcs_watchpoints *points)
{
    if (!points)
        return;
    pcs_watchpoints_collect(points);
    pcs_ring_unmap(&points->ring);
    for (size_t i = 0; i < points->count; i++)
        close(points->slots[i].fd);
    pcs_buffer_free(&points->scratch);
    free(points);
}

void pcs_watchpoints_relist(struct pcs_watchpoints *points, const struct pcs_watch_list *list)
{
    points->list = *list;
}

static void take_hit(struct pcs_watchpoints *points, struct pcs_perf_record *hit)
{
    for (struct slot *slot = points->slots; slot < points->slots + points->count; slot++) {
        if (slot->id != hit->id)
            continue;
        slot->armed_for -= slot->armed_for > 0;
        slot->hits++;
        slot->leaves = hit->time + PATIENCE;
        hit->id = 0; /* it is no tap's */
        points->sink.hit(points->sink.context, slot->kind, hit);
        return;
    }
}

void pcs_watchpoints_collect(struct pcs_watchpoints *points)
{
    const struct perf_event_attr attr = pcs_watchpoint_attr(PCS_WATCH_ACCESSES);
    pcs_ring_begin(&points->ring);
    for (const struct perf_event_header *header;
         (header = pcs_ring_next(&points->ring, &points->scratch));) {
        struct pcs_perf_record hit;
        if (header->type == PERF_RECORD_SAMPLE &&
            pcs_perf_decode(&attr, header, header->size, &hit))
            take_hit(points, &hit);
    }
}

static bool is_watched(const struct pcs_watchpoints *points, const struct slot *except,
                       uint64_t address)
{
    for (const struct slot *slot = points->slots; slot < points->slots + points->count; slot++)
        if (slot != except && slot->address == address)
            return true;
    return false;
}

/* A line's chance follows its heat. It has more words than there are watchpoints, so one is free.
 */
static uint64_t choose_word(struct pcs_watchpoints *points, const struct slot *slot)
{
    const struct pcs_watch_list *list = &points->list;
    uint64_t total = list->lines[0].heat;
    for (size_t i = 1; i < list->count; i++)
        total += list->lines[i].heat;
    size_t line = 0;
    for (uint64_t draw = pcs_hash_u64(++points->draws) % total; draw >= list->lines[line].heat;)
        draw -= list->lines[line++].heat;
    for (;;) {
        uint64_t word = pcs_hash_u64(++points->draws) % WORDS_IN_LINE;
        uint64_t address = list->lines[line].address + word * WORD_BYTES;
        if (!is_watched(points, slot, address))
            return address;
    }
}

static void arm(struct pcs_watchpoints *points, struct slot *slot, uint64_t address,
                enum pcs_watch_kind kind)
{
    struct perf_event_attr attr = pcs_watchpoint_attr(kind);
    attr.bp_addr = address;
    if (ioctl(slot->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr) != 0)
        return;
    /*
     * Only now that it is disabled is its count sure. Enabling one whose count had meanwhile run
     * out would arm it for ever.
     */
    pcs_watchpoints_collect(points);
    slot->address = address;
    slot->kind = kind;
    if (ioctl(slot->fd, PERF_EVENT_IOC_REFRESH, HITS_PER_ARMING - slot->armed_for) == 0)
        slot->armed_for = HITS_PER_ARMING;
}

static bool tend_slot(struct pcs_watchpoints *points, struct slot *slot, uint64_t now)
{
    if (now >= slot->leaves || slot->hits >= HITS_PER_STAY) {
        arm(points, slot, choose_word(points, slot), PCS_WATCH_ACCESSES);
        slot->hits = 0;
        slot->leaves = now + GLANCE;
        return true;
    }
    if (slot->armed_for)
        return false;
    arm(points, slot, slot->address,
        slot->kind == PCS_WATCH_WRITES ? PCS_WATCH_ACCESSES : PCS_WATCH_WRITES);
    return true;
}

size_t pcs_watchpoints_tend(struct pcs_watchpoints *points, uint64_t now)
{
    size_t tended = 0;
    for (size_t i = 0; i < points->count; i++)
        tended += tend_slot(points, &points->slots[i], now);
    return tended;
}
