#include "capture/ptrace/sampler.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/registry.h"
#include "base/file.h"
#include "capture/ptrace/tracer.h"
#include "capture/rings.h"
#include "proc/proc.h"

enum {
    LEAST_RING_BYTES = 256 << 10,
    USUAL_RING_BYTES = 8 << 20,
    MOST_RING_BYTES = 64 << 20,
    PARTING_MILLISECONDS = 200,
};

struct pcs_ptrace_sampler {
    const struct pcs_events *events;
    struct pcs_channel *channel;
    pid_t tracer;
    int socket;
    bool is_stopped;
    atomic_bool has_died; /* before it was stopped */
};

static const char *const remarks[PCS_REMARKS] = {
    [PCS_REMARK_FOREIGN] = "is not a 64-bit program, so ptrace samples neither it nor its children",
    [PCS_REMARK_PRIVILEGED] = "gains privileges, which it could not while traced, so neither it "
                              "nor its children are sampled",
    [PCS_REMARK_UNPRIVILEGED] = "ran without its privileges, because it was traced; record it with "
                                "CAP_SYS_PTRACE or with perf events",
    [PCS_REMARK_FOLLOWED] = "can use ptrace itself, so it was stopped at each system call, which "
                            "makes those slower",
    [PCS_REMARK_HANDED_OVER] = "was left to another tracer, and not sampled from then on",
    [PCS_REMARK_UNREADABLE] = "is not dumpable, so its stacks and new mappings could not be read; "
                              "that needs CAP_SYS_PTRACE",
    [PCS_REMARK_OPAQUE] = "is not sampled, since its system calls could not be kept whole; here "
                          "that takes Linux 5.3, and a program that is dumpable or CAP_SYS_PTRACE",
    [PCS_REMARK_NO_BREAKPOINTS] = "could not be given breakpoints, so sharing may have been "
                                  "missed; --no-watch does not ask for any",
};

bool pcs_ptrace_is_supported(void)
{
    return pcs_arch_host();
}

bool pcs_ptrace_has_breakpoints(void)
{
    return pcs_arch_host()->tracee->set_breakpoints;
}

static size_t choose_ring_size(const struct pcs_events *events, size_t bytes_per_cpu)
{
    struct pcs_cpus online = {0};
    pcs_cpus_online(&online);
    const size_t cpus = (size_t)pcs_cpus_count(&online);
    size_t size = bytes_per_cpu ? LEAST_RING_BYTES : USUAL_RING_BYTES;
    const size_t wanted = bytes_per_cpu ? bytes_per_cpu : pcs_rings_size_for(events, (int)cpus);
    while (size < wanted * cpus && size < PCS_MAX(bytes_per_cpu, (size_t)MOST_RING_BYTES))
        size *= 2;
    return size;
}

static bool fork_tracer(struct pcs_ptrace_sampler *sampler, int64_t clock_offset)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    sampler->socket = ends[0];
    if ((sampler->tracer = fork()) == 0)
        pcs_tracer_run(sampler->channel, ends[1], sampler->events, clock_offset);
    const int cause = errno;
    close(ends[1]);
    errno = cause;
    return sampler->tracer > 0;
}

struct pcs_ptrace_sampler *pcs_ptrace_new(const struct pcs_events *events, size_t ring_bytes,
                                          int64_t clock_offset, struct pcs_error *error)
{
    if (!pcs_proc_is_ours()) {
        pcs_error_set(error, "the ptrace sampler needs a /proc that shows this PID namespace; "
                             "mount it (unshare has --mount-proc)");
        return NULL;
    }
    struct pcs_ptrace_sampler *sampler = PCS_NEW(struct pcs_ptrace_sampler);
    sampler->events = events;
    sampler->socket = -1;
    sampler->channel = pcs_channel_map(choose_ring_size(events, ring_bytes));
    if (sampler->channel && fork_tracer(sampler, clock_offset))
        return sampler;
    pcs_error_set_errno(error, "cannot start the tracer");
    pcs_ptrace_free(sampler);
    return NULL;
}

/* The tracer's end of the socket closes only with its exit. */
static bool has_exited(const struct pcs_ptrace_sampler *sampler, int milliseconds)
{
    return poll(&(struct pollfd){.fd = sampler->socket, .events = POLLIN}, 1, milliseconds) > 0;
}

void pcs_ptrace_free(struct pcs_ptrace_sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->tracer > 0) {
        pcs_ptrace_stop(sampler);
        /* It stays behind if it must see a system call through. */
        if (has_exited(sampler, PARTING_MILLISECONDS))
            waitpid(sampler->tracer, NULL, 0);
    }
    if (sampler->socket >= 0)
        close(sampler->socket);
    pcs_channel_unmap(sampler->channel);
    free(sampler);
}

static bool ask(const struct pcs_ptrace_sampler *sampler, const struct pcs_request *request,
                int flags)
{
    return send(sampler->socket, request, sizeof *request, flags | MSG_NOSIGNAL) > 0;
}

bool pcs_ptrace_seize(struct pcs_ptrace_sampler *sampler, uint32_t tid, bool from_exec,
                      struct pcs_error *error)
{
    const struct pcs_request request = {
        .kind = from_exec ? PCS_REQUEST_SEIZE_COMMAND : PCS_REQUEST_SEIZE, .tid = tid};
    int refusal;
    if (!ask(sampler, &request, 0) ||
        pcs_read_some(sampler->socket, &refusal, sizeof refusal) != sizeof refusal)
        return PCS_FAIL(error, "the tracer was killed at its first ptrace call, probably by a "
                               "seccomp filter");
    errno = refusal;
    return !refusal || PCS_FAIL_ERRNO(error, "ptrace");
}

bool pcs_ptrace_explain(struct pcs_thread_ref thread, struct pcs_error *error)
{
    struct pcs_proc_status status = {0};
    if (!error->errnum || !pcs_proc_status(thread.tid, &status))
        return false;
    if (status.tracer)
        return PCS_FAIL(error, "cannot trace process %u, since process %u already does", thread.pid,
                        status.tracer);
    const long scope = pcs_event_setting("yama/ptrace_scope", 0);
    if (scope > (status.ppid == (uint32_t)getpid()))
        return PCS_FAIL(error,
                        "ptrace of process %u was denied, and kernel.yama.ptrace_scope is %ld; "
                        "lower that, or add CAP_SYS_PTRACE (docker run --cap-add=SYS_PTRACE)",
                        thread.pid, scope);
    return PCS_FAIL(error,
                    "ptrace of process %u was denied, %sby a seccomp filter or a security module; "
                    "add CAP_SYS_PTRACE (docker run --cap-add=SYS_PTRACE)",
                    thread.pid,
                    status.ppid == (uint32_t)getpid()
                        ? "probably "
                        : "because it is another user's or not dumpable, or ");
}

void pcs_ptrace_start(struct pcs_ptrace_sampler *sampler)
{
    /* The answer shows that the command's exec cannot come first. */
    int answer;
    if (ask(sampler, &(struct pcs_request){.kind = PCS_REQUEST_START}, 0))
        (void)!pcs_read_some(sampler->socket, &answer, sizeof answer);
}

void pcs_ptrace_stop(struct pcs_ptrace_sampler *sampler)
{
    if (sampler->is_stopped)
        return;
    sampler->is_stopped = true;
    sampler->has_died = has_exited(sampler, 0);
    shutdown(sampler->socket, SHUT_WR);
}

static void name_kernel(pcs_ptrace_take *take, void *context)
{
    static const struct pcs_perf_ksymbol symbols[] = {
        {.address = PCS_IP_IN_SYSCALL, .size = 1, .name = "[system call]"},
        {.address = PCS_IP_IN_FAULT, .size = 1, .name = "[page fault]"},
    };
    for (size_t i = 0; i < PCS_COUNT(symbols); i++)
        take(context, PCS_CAPTURE_NO_EVENT,
             &(struct pcs_perf_record){.type = PERF_RECORD_KSYMBOL, .ksymbol = symbols[i]});
}

void pcs_ptrace_drain(struct pcs_ptrace_sampler *sampler, uint64_t now, pcs_ptrace_take *take,
                      void *context)
{
    struct pcs_channel *channel = sampler->channel;
    const uint64_t head = channel->head;
    if (head && !channel->tail)
        name_kernel(take, context);
    for (const struct pcs_message *message;
         channel->tail < head && (message = pcs_channel_peek(channel));) {
        take(context, message->event, &message->record);
        pcs_channel_release(channel, message);
    }
    struct pcs_perf_record loss = {.type = PERF_RECORD_LOST,
                                   .pid = PCS_PERF_NONE,
                                   .tid = PCS_PERF_NONE,
                                   .cpu = PCS_PERF_NONE,
                                   .time = now};
    if ((loss.lost = atomic_exchange(&channel->lost_samples, 0)))
        take(context, 0, &loss);
    if ((loss.lost = atomic_exchange(&channel->lost_task_records, 0)))
        take(context, PCS_CAPTURE_NO_EVENT, &loss);
}

void pcs_ptrace_report_stack(struct pcs_ptrace_sampler *sampler,
                             const struct pcs_perf_record *record,
                             const struct pcs_stack_extent *extent)
{
    if (!extent->is_deep || !record->sample.stack_filled || sampler->events->options.no_deep_stacks)
        return;
    const struct pcs_request request = {
        .kind = PCS_REQUEST_DEEPEN, .tid = record->tid, .stack_size = record->sample.stack_size};
    ask(sampler, &request, MSG_DONTWAIT);
}

void pcs_ptrace_arm(struct pcs_ptrace_sampler *sampler, uint32_t tid, const struct pcs_burst *burst,
                    const uint32_t events[PCS_BREAKPOINTS])
{
    struct pcs_request request = {.kind = PCS_REQUEST_ARM, .tid = tid, .burst = *burst};
    memcpy(request.events, events, sizeof request.events);
    ask(sampler, &request, MSG_DONTWAIT);
}

bool pcs_ptrace_lacks_breakpoints(const struct pcs_ptrace_sampler *sampler)
{
    return sampler->channel->remarks[PCS_REMARK_NO_BREAKPOINTS].is_made;
}

bool pcs_ptrace_has_let_go(const struct pcs_ptrace_sampler *sampler)
{
    const struct pcs_channel *channel = sampler->channel;
    return sampler->has_died || channel->remarks[PCS_REMARK_FOREIGN].is_made ||
           channel->remarks[PCS_REMARK_PRIVILEGED].is_made ||
           channel->remarks[PCS_REMARK_OPAQUE].is_made ||
           channel->remarks[PCS_REMARK_HANDED_OVER].is_made;
}

uint64_t pcs_ptrace_doubtful_time(const struct pcs_ptrace_sampler *sampler)
{
    return sampler->channel->doubtful_time;
}

void pcs_ptrace_report(const struct pcs_ptrace_sampler *sampler, const struct pcs_notes *notes)
{
    for (size_t i = 0; i < PCS_REMARKS; i++)
        if (sampler->channel->remarks[i].is_made)
            pcs_note(notes, "%s %s", sampler->channel->remarks[i].comm, remarks[i]);
    if (sampler->has_died)
        pcs_note(notes, "the tracer was killed, and nothing was sampled from then on");
}
