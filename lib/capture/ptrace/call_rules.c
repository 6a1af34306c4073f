#include "capture/ptrace/call_rules.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/linux.h"
#include "base/text.h"
#include "capture/ptrace/state.h"

/* The flags of io_uring_enter. */
enum {
    URING_EXTENDED = 1 << 3,
    URING_ABSOLUTE_OR_REGISTERED = 3 << 5,
};

enum timeout {
    NO_TIMEOUT,
    MILLISECONDS,
    TIMESPEC,
    URING,     /* a struct io_uring_getevents_arg */
    RECEIVING, /* the first argument is a socket, and has it as an option */
    SENDING,
};

/* Where the bytes to transfer are described: from the second argument on, unless it says. */
enum bytes {
    NO_BYTES,
    BUFFER,
    VECTOR,
    MESSAGE,
    RANDOM,    /* a buffer, from the first */
    FROM_FILE, /* a count, in the fourth */
};

struct pcs_call_rule {
    long number;
    enum timeout timeout;
    int argument; /* that holds the timeout, or for a socket the flags; 0 for none */
    int expired;  /* the errno after a timeout, or 0 */
    enum bytes bytes;
    long piecewise; /* the call that transfers one buffer of them */
};

static const struct pcs_call_rule rules[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, MILLISECONDS, 3, 0, NO_BYTES, 0},
#endif
    {SYS_epoll_pwait, MILLISECONDS, 3, 0, NO_BYTES, 0},
    {PCS_SYS_EPOLL_PWAIT2, TIMESPEC, 3, 0, NO_BYTES, 0},
    {SYS_rt_sigtimedwait, TIMESPEC, 2, EAGAIN, NO_BYTES, 0},
    {SYS_semop, NO_TIMEOUT, 0, 0, NO_BYTES, 0},
    {SYS_semtimedop, TIMESPEC, 3, EAGAIN, NO_BYTES, 0},
    {SYS_io_getevents, TIMESPEC, 4, 0, NO_BYTES, 0},
    {SYS_io_pgetevents, TIMESPEC, 4, 0, NO_BYTES, 0},
    {PCS_SYS_IO_URING_ENTER, URING, 4, ETIME, NO_BYTES, 0},
    {SYS_accept, RECEIVING, 0, EAGAIN, NO_BYTES, 0},
    {SYS_accept4, RECEIVING, 0, EAGAIN, NO_BYTES, 0},
    {SYS_connect, SENDING, 0, EINPROGRESS, NO_BYTES, 0},
    {SYS_recvmmsg, RECEIVING, 3, EAGAIN, NO_BYTES, 0},
    {SYS_sendmmsg, SENDING, 3, EAGAIN, NO_BYTES, 0},
    {SYS_read, RECEIVING, 0, EAGAIN, BUFFER, SYS_read},
    {SYS_readv, RECEIVING, 0, EAGAIN, VECTOR, SYS_read},
    {SYS_pread64, RECEIVING, 0, EAGAIN, BUFFER, SYS_pread64},
    {SYS_recvfrom, RECEIVING, 3, EAGAIN, BUFFER, SYS_recvfrom},
    {SYS_recvmsg, RECEIVING, 2, EAGAIN, MESSAGE, SYS_recvfrom},
    {SYS_write, SENDING, 0, EAGAIN, BUFFER, SYS_write},
    {SYS_writev, SENDING, 0, EAGAIN, VECTOR, SYS_write},
    {SYS_sendto, SENDING, 3, EAGAIN, BUFFER, SYS_sendto},
    {SYS_sendmsg, SENDING, 2, EAGAIN, MESSAGE, SYS_sendto},
    {SYS_sendfile, SENDING, 0, EAGAIN, FROM_FILE, SYS_sendfile},
    {SYS_getrandom, NO_TIMEOUT, 0, 0, RANDOM, SYS_getrandom},
};

const struct pcs_call_rule *pcs_rule_of(long number)
{
    for (size_t i = 0; i < PCS_COUNT(rules); i++)
        if (rules[i].number == number)
            return &rules[i];
    return NULL;
}

bool pcs_rule_is_wait(const struct pcs_call_rule *rule)
{
    return rule && (rule->bytes == NO_BYTES || rule->piecewise == SYS_recvfrom);
}

static bool read_memory(struct pcs_thread_ref thread, uint64_t address, void *bytes, size_t size)
{
    return address && pcs_proc_read_memory(thread.tid, address, bytes, size) == size;
}

/* The file that a call has as its first argument. */
struct file {
    char path[64];
    struct stat status;
};

static bool find_file(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                      struct file *file)
{
    snprintf(file->path, sizeof file->path, "/proc/%u/fd/%d", thread.tid, (int)call->arguments[0]);
    return stat(file->path, &file->status) == 0;
}

/* Whether it is a socket of such a protocol: "TCP", "UNIX-STREAM". */
static bool has_protocol(const struct file *file, const char *start)
{
    char name[32] = "";
    return getxattr(file->path, "system.sockprotoname", name, sizeof name - 1) > 0 &&
           pcs_starts_with(name, start);
}

/* The kernel would restart io_pgetevents, but with its whole timeout. */
static bool has_failed_for_a_signal(const struct pcs_syscall *call)
{
    return call->result == -EINTR ||
           (call->number == SYS_io_pgetevents && call->result == -PCS_ERESTARTNOHAND);
}

bool pcs_rule_may_be_cut(const struct pcs_syscall *call, bool may_be_short)
{
    const struct pcs_call_rule *rule = pcs_rule_of(call->number);
    return rule && (has_failed_for_a_signal(call) ||
                    (may_be_short && rule->bytes != NO_BYTES && call->result > 0));
}

bool pcs_rule_was_woken(struct pcs_thread_ref thread, const struct pcs_syscall *call)
{
    const struct pcs_call_rule *rule = pcs_rule_of(call->number);
    if (!rule || !has_failed_for_a_signal(call))
        return false;
    /* A device may have reasons of its own. */
    struct file file;
    return pcs_rule_is_wait(rule) || !find_file(thread, call, &file) ||
           S_ISSOCK(file.status.st_mode);
}

static bool to_nanoseconds(struct timespec time, uint64_t *timeout)
{
    *timeout = pcs_nanoseconds(time);
    return time.tv_sec < INT_MAX;
}

static bool read_timespec(struct pcs_thread_ref thread, uint64_t address, uint64_t *timeout)
{
    struct timespec time;
    return read_memory(thread, address, &time, sizeof time) && to_nanoseconds(time, timeout);
}

static bool read_socket_timeout(struct pcs_thread_ref thread, int fd, int option, uint64_t *timeout)
{
    struct timeval time = {0};
    const int process = (int)syscall(PCS_SYS_PIDFD_OPEN, thread.pid, 0);
    if (process < 0)
        return false;
    const int copy = (int)syscall(PCS_SYS_PIDFD_GETFD, process, fd, 0);
    close(process);
    if (copy < 0)
        return false;
    getsockopt(copy, SOL_SOCKET, option, &time, &(socklen_t){sizeof time});
    close(copy);
    return to_nanoseconds((struct timespec){time.tv_sec, time.tv_usec * 1000}, timeout) && *timeout;
}

bool pcs_rule_timeout(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                      uint64_t *timeout, int64_t *result)
{
    const struct pcs_call_rule *rule = pcs_rule_of(call->number);
    const uint64_t argument = call->arguments[rule->argument];
    uint64_t extended[3];
    struct file file;
    *result = -rule->expired;
    switch (rule->timeout) {
    case MILLISECONDS:
        *timeout = (uint32_t)argument * PCS_MILLISECOND;
        return (int)argument >= 0;
    case TIMESPEC:
        return read_timespec(thread, argument, timeout);
    case URING:
        return (call->arguments[3] & (URING_EXTENDED | URING_ABSOLUTE_OR_REGISTERED)) ==
                   URING_EXTENDED &&
               read_memory(thread, argument, extended, sizeof extended) &&
               read_timespec(thread, extended[2], timeout);
    case RECEIVING:
    case SENDING:
        if (call->number == SYS_connect && find_file(thread, call, &file) &&
            has_protocol(&file, "UNIX"))
            *result = -EAGAIN;
        return read_socket_timeout(thread, (int)call->arguments[0],
                                   rule->timeout == SENDING ? SO_SNDTIMEO : SO_RCVTIMEO, timeout);
    default:
        return false;
    }
}

static bool is_blocking(struct pcs_thread_ref thread, const struct pcs_syscall *call)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", (int)call->arguments[0]);
    struct pcs_buffer text = {0};
    const char *flags = pcs_proc_read(thread.pid, thread.tid, name, &text)
                            ? strstr(pcs_buffer_text(&text), "flags:")
                            : NULL;
    const bool blocks = flags && !(strtoul(strchr(flags, ':') + 1, NULL, 8) & O_NONBLOCK);
    pcs_buffer_free(&text);
    return blocks;
}

/* /dev/zero, full, random and urandom. */
static bool is_endless(const struct stat *status)
{
    const unsigned number = minor(status->st_rdev);
    return S_ISCHR(status->st_mode) && major(status->st_rdev) == 1 &&
           (number == 5 || (number >= 7 && number <= 9));
}

/* Whether only a signal, an error or the end of the input keeps the call from transferring all. */
static bool goes_to_the_end(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                            const struct pcs_call_rule *rule, uint64_t flags)
{
    struct file file;
    if (rule->bytes == RANDOM)
        return true;
    if (flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB) || !find_file(thread, call, &file))
        return false;
    const mode_t mode = file.status.st_mode;
    if (rule->timeout == RECEIVING && !S_ISSOCK(mode))
        return is_endless(&file.status);
    if (rule->timeout == RECEIVING)
        return flags & MSG_WAITALL &&
               (has_protocol(&file, "TCP") || has_protocol(&file, "UNIX-STREAM")) &&
               is_blocking(thread, call);
    /* A write to a file ignores signals, and sendfile stops by itself at a full pipe. */
    return (S_ISSOCK(mode) ||
            (rule->bytes == FROM_FILE ? S_ISREG(mode) : S_ISFIFO(mode) || S_ISCHR(mode))) &&
           is_blocking(thread, call);
}

/* What is left of the first buffer that `done` bytes do not fill. */
static struct iovec rest_of_vector(struct pcs_thread_ref thread, uint64_t address, size_t count,
                                   size_t done)
{
    struct iovec vector[IOV_MAX];
    if (count <= IOV_MAX && read_memory(thread, address, vector, count * sizeof *vector))
        for (size_t i = 0; i < count; done -= vector[i++].iov_len)
            if (done < vector[i].iov_len)
                return (struct iovec){(char *)vector[i].iov_base + done, vector[i].iov_len - done};
    return (struct iovec){0};
}

static struct iovec rest_of_bytes(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                                  const struct pcs_call_rule *rule)
{
    const uint64_t *arguments = call->arguments + (rule->bytes != RANDOM);
    const size_t done = (size_t)call->result, size = arguments[rule->bytes == FROM_FILE ? 2 : 1];
    struct msghdr message;
    if (rule->bytes == VECTOR)
        return rest_of_vector(thread, arguments[0], size, done);
    if (rule->bytes != MESSAGE)
        return (struct iovec){(void *)(arguments[0] + done), size - PCS_MIN(size, done)};
    /* Ancillary data is sent with the first byte, but ends what is received. */
    if (!read_memory(thread, arguments[0], &message, sizeof message) ||
        (rule->timeout == RECEIVING && message.msg_control))
        return (struct iovec){0};
    return rest_of_vector(thread, (uintptr_t)message.msg_iov, (size_t)message.msg_iovlen, done);
}

bool pcs_rule_rest(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                   struct pcs_syscall *rest)
{
    const struct pcs_call_rule *rule = pcs_rule_of(call->number);
    if (!rule || rule->bytes == NO_BYTES || call->result <= 0)
        return false;
    const uint64_t flags = rule->argument ? call->arguments[rule->argument] : 0;
    const struct iovec bytes = rest_of_bytes(thread, call, rule);
    if (!bytes.iov_len || !goes_to_the_end(thread, call, rule, flags))
        return false;
    const uint64_t fd = call->arguments[0], address = (uintptr_t)bytes.iov_base;
    *rest = (struct pcs_syscall){rule->piecewise, .arguments = {fd, address, bytes.iov_len, flags}};
    if (rule->bytes == RANDOM)
        *rest = (struct pcs_syscall){call->number,
                                     .arguments = {address, bytes.iov_len, call->arguments[2]}};
    if (rule->bytes == FROM_FILE) {
        *rest = *call;
        rest->arguments[3] = bytes.iov_len;
    }
    return true;
}
