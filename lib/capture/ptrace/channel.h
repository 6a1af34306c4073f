/*
 * What passes between the recorder and its tracer. Requests go over a socket. Records come back
 * through shared memory that both have at the same address, so a record's pointers hold in both.
 * The tracer never waits for room, since the program would wait with it.
 */
#ifndef PCS_CAPTURE_PTRACE_CHANNEL_H
#define PCS_CAPTURE_PTRACE_CHANNEL_H

#include <stdatomic.h>

#include "capture/watch/breakpoints.h"
#include "perfabi/record.h"

enum pcs_request_kind {
    PCS_REQUEST_SEIZE,         /* answered with an int: 0, or an errno */
    PCS_REQUEST_SEIZE_COMMAND, /* the same, to be sampled from its next exec */
    PCS_REQUEST_START,         /* answered with 0 */
    PCS_REQUEST_ARM,
    PCS_REQUEST_DEEPEN,
};

/* The end of the requests, however it comes, tells the tracer to let go. */
struct pcs_request {
    enum pcs_request_kind kind;
    uint32_t tid;
    size_t stack_size;                /* DEEPEN: a copy of this size was too short */
    struct pcs_burst burst;           /* ARM */
    uint32_t events[PCS_BREAKPOINTS]; /* for the hits of each breakpoint */
};

/* What the user should hear of. */
enum pcs_remark {
    PCS_REMARK_FOREIGN,
    PCS_REMARK_PRIVILEGED,
    PCS_REMARK_UNPRIVILEGED,
    PCS_REMARK_FOLLOWED,
    PCS_REMARK_HANDED_OVER,
    PCS_REMARK_UNREADABLE,
    PCS_REMARK_OPAQUE,
    PCS_REMARK_NO_BREAKPOINTS,
    PCS_REMARKS,
};

enum {
    PCS_COMM_SIZE = 16
};

/* Where in the kernel a thread was cannot be known, so its sample has one of these as its ip. */
enum {
    PCS_IP_IN_SYSCALL = 1,
    PCS_IP_IN_FAULT = 2,
};

struct pcs_message {
    size_t size; /* with all its contents; 0 says that the next is at the start of the ring */
    uint32_t event;
    struct pcs_perf_record record;
    uint64_t contents[];
};

struct pcs_channel {
    struct {
        atomic_bool is_made;
        char comm[PCS_COMM_SIZE]; /* of the first thread that gave cause */
    } remarks[PCS_REMARKS];
    _Atomic uint64_t lost_samples, lost_task_records;
    _Atomic uint64_t doubtful_time; /* of the samples that the kernel may have drawn (holders.h) */

    _Atomic uint64_t head, tail; /* the bytes that were ever written, and read */
    size_t size;
    uint64_t ring[];
};

/* `size` is a power of two. NULL sets errno. */
struct pcs_channel *pcs_channel_map(size_t size);
void pcs_channel_unmap(struct pcs_channel *channel);

/*
 * For the tracer: room for a message with that many bytes of contents, or NULL if the ring would
 * be more than `quarters` / 4 full. It counts once it is committed, with the size that was used.
 */
struct pcs_message *pcs_channel_reserve(struct pcs_channel *channel, size_t size,
                                        unsigned quarters);
void pcs_channel_commit(struct pcs_channel *channel, struct pcs_message *message, size_t size);

/* Writes to the free room for the next message, so that filling it takes no fault or cache miss. */
void pcs_channel_warm(struct pcs_channel *channel, size_t size);

/* Sends a copy of a COMM, FORK, EXIT or MMAP2 record, or counts it as lost. */
void pcs_channel_put_task(struct pcs_channel *channel, const struct pcs_perf_record *record);

void pcs_channel_remark(struct pcs_channel *channel, enum pcs_remark remark, const char *comm);

/* For the recorder: the oldest message, or NULL. It stays until it is released. */
const struct pcs_message *pcs_channel_peek(struct pcs_channel *channel);
void pcs_channel_release(struct pcs_channel *channel, const struct pcs_message *message);

#endif
