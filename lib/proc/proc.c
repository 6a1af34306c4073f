#include "proc/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* Numbered as in proc(5). */
enum stat_field {
    STAT_PPID = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_CPU = 39,
};

enum {
    TASK_FLAG_EXITING = 0x4
};

/* The inode that the kernel gives its first PID namespace. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

bool pcs_proc_parse_stat(const char *text, struct pcs_proc_stat *stat)
{
    /* The name may hold anything, but no ')' comes after it. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    *stat = (struct pcs_proc_stat){.state = close[2]};
    memcpy(stat->comm, open + 1, PCS_MIN((size_t)(close - open - 1), sizeof stat->comm - 1));

    uint64_t fields[STAT_CPU + 1];
    const char *at = close + 3;
    for (int field = STAT_PPID; field <= STAT_CPU; field++) {
        char *end;
        fields[field] = strtoull(at, &end, 10);
        if (end == at && field <= STAT_START_TIME)
            return false;
        at = end;
    }
    stat->exiting = fields[STAT_FLAGS] & TASK_FLAG_EXITING;
    stat->ppid = (uint32_t)fields[STAT_PPID];
    stat->threads = (uint32_t)fields[STAT_THREADS];
    stat->cpu = (uint32_t)fields[STAT_CPU];
    stat->faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS];
    stat->user_ticks = fields[STAT_USER_TIME];
    stat->system_ticks = fields[STAT_SYSTEM_TIME];
    stat->start_time = fields[STAT_START_TIME];
    return true;
}

/* Takes a number and the character that must follow it, which may also be the line's end. */
static bool take_number(char **at, int base, char separator, uint64_t *number)
{
    if (!isxdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, at, base);
    return **at == '\0' || *(*at)++ == separator;
}

static bool take_permissions(char **at, struct pcs_perf_mmap *mapping)
{
    const char *letters = *at;
    if (strnlen(letters, 5) < 5 || letters[4] != ' ')
        return false;
    mapping->prot = (letters[0] == 'r' ? PROT_READ : 0) | (letters[1] == 'w' ? PROT_WRITE : 0) |
                    (letters[2] == 'x' ? PROT_EXEC : 0);
    mapping->flags = letters[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    *at += 5;
    return true;
}

/* The name that an mmap2 record would have had. */
static const char *recorded_path(char *path)
{
    static const char named_anonymous[] = "[anon:", newline[] = "\\012";
    if (!*path || strncmp(path, named_anonymous, strlen(named_anonymous)) == 0)
        return "//anon";
    char *to = path;
    for (const char *from = path; *from;) {
        if (*from == '\\' && strncmp(from, newline, strlen(newline)) == 0) {
            *to++ = '\n';
            from += strlen(newline);
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return path;
}

static bool parse_mapping(char *line, struct pcs_perf_mmap *mapping)
{
    uint64_t end, major, minor;
    *mapping = (struct pcs_perf_mmap){0};
    if (!take_number(&line, 16, '-', &mapping->start) || !take_number(&line, 16, ' ', &end) ||
        !take_permissions(&line, mapping) || !take_number(&line, 16, ' ', &mapping->pgoff) ||
        !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
        !take_number(&line, 10, ' ', &mapping->inode) || end <= mapping->start)
        return false;
    mapping->len = end - mapping->start;
    mapping->major = (uint32_t)major;
    mapping->minor = (uint32_t)minor;
    mapping->path = recorded_path(line + strspn(line, " "));
    return true;
}

bool pcs_proc_next_mapping(char **text, struct pcs_perf_mmap *mapping)
{
    while (*text)
        if (parse_mapping(strsep(text, "\n"), mapping))
            return true;
    return false;
}

/* The kernel escapes newlines in the thread's name, so a name cannot forge a key. */
static const char *last_value(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return tab ? tab + 1 : "";
}

static uint64_t last_number(const char *status, const char *key)
{
    return strtoull(last_value(status, key), NULL, 10);
}

static uint64_t mask_of(const char *status, const char *key)
{
    return strtoull(last_value(status, key), NULL, 16);
}

/* The line has the real id, then the effective one. */
static bool has_two_ids(const char *status, const char *key)
{
    char *line = strstr(status, key);
    const unsigned long real = line ? strtoul(line + strlen(key), &line, 10) : 0;
    return line && strtoul(line, NULL, 10) != real;
}

bool pcs_proc_parse_status(const char *text, struct pcs_proc_status *status)
{
    *status = (struct pcs_proc_status){
        .state = *last_value(text, "\nState:"),
        .pid = (uint32_t)last_number(text, "\nTgid:"),
        .inner_tid = (uint32_t)last_number(text, strstr(text, "\nNSpid:") ? "\nNSpid:" : "\nPid:"),
        .uid = (uint32_t)last_number(text, "\nUid:"),
        .switches = last_number(text, "\nvoluntary_ctxt_switches:") +
                    last_number(text, "\nnonvoluntary_ctxt_switches:"),
        .ppid = (uint32_t)last_number(text, "\nPPid:"),
        .tracer = (uint32_t)last_number(text, "\nTracerPid:"),
        .pending = mask_of(text, "\nSigPnd:") | mask_of(text, "\nShdPnd:"),
        .blocked = mask_of(text, "\nSigBlk:"),
        .ignored = mask_of(text, "\nSigIgn:"),
        .caught = mask_of(text, "\nSigCgt:"),
        .is_privileged = mask_of(text, "\nCapPrm:") || has_two_ids(text, "\nUid:") ||
                         has_two_ids(text, "\nGid:"),
    };
    return status->pid != 0;
}

bool pcs_proc_parse_syscall(const char *text, struct pcs_proc_syscall *call)
{
    char *at;
    *call = (struct pcs_proc_syscall){.number = strtol(text, &at, 10)};
    if (at == text)
        return false;
    for (size_t i = 0; call->number >= 0 && i < PCS_COUNT(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->ip = strtoull(at, &at, 16);
    return true;
}

bool pcs_proc_read(uint32_t pid, uint32_t tid, const char *name, struct pcs_buffer *text)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", pid, tid, name);
    return pcs_read_kernel_file(path, text);
}

bool pcs_proc_stat(uint32_t pid, uint32_t tid, struct pcs_proc_stat *stat)
{
    struct pcs_buffer text = {0};
    bool found =
        pcs_proc_read(pid, tid, "stat", &text) && pcs_proc_parse_stat(pcs_buffer_text(&text), stat);
    pcs_buffer_free(&text);
    return found;
}

bool pcs_proc_status(uint32_t tid, struct pcs_proc_status *status)
{
    struct pcs_buffer text = {0};
    bool found = pcs_proc_read(tid, tid, "status", &text) &&
                 pcs_proc_parse_status(pcs_buffer_text(&text), status);
    pcs_buffer_free(&text);
    return found;
}

bool pcs_proc_read_maps(uint32_t pid, struct pcs_buffer *text)
{
    if (pcs_proc_read(pid, pid, "maps", text) && text->size)
        return true;
    /* A thread that has exited has no mappings, but its siblings still do. */
    struct pcs_proc_ids tids = {0};
    pcs_proc_list_threads(pid, &tids);
    bool found = false;
    for (size_t i = 0; i < tids.count && !found; i++)
        found =
            tids.items[i] != pid && pcs_proc_read(pid, tids.items[i], "maps", text) && text->size;
    PCS_VEC_FREE(&tids);
    return found;
}

static ssize_t read_memory_file(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", tid);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    const ssize_t copied = pread(fd, bytes, size, (off_t)address);
    close(fd);
    return copied;
}

size_t pcs_proc_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec to = {bytes, size}, from = {(void *)address, size};
    ssize_t copied = process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0);
    /* Older sandboxes allow ptrace, but not that faster call. */
    if (copied < 0 && (errno == EPERM || errno == ENOSYS))
        copied = read_memory_file(tid, address, bytes, size);
    return copied > 0 ? (size_t)copied : 0;
}

bool pcs_proc_running(uint32_t pid, uint64_t start_time)
{
    struct pcs_proc_stat stat;
    if (!pcs_proc_stat(pid, pid, &stat) || stat.start_time != start_time)
        return false;
    /* A main thread that exits first stays a zombie until the others have too. */
    return (stat.state != 'Z' && stat.state != 'X') || stat.threads > 1;
}

static void list_numbers(const char *path, struct pcs_proc_ids *ids)
{
    ids->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            PCS_VEC_PUSH(ids, (uint32_t)strtoul(entry->d_name, NULL, 10));
    closedir(folder);
}

void pcs_proc_list_processes(struct pcs_proc_ids *pids)
{
    list_numbers("/proc", pids);
}

void pcs_proc_list_threads(uint32_t pid, struct pcs_proc_ids *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    list_numbers(path, tids);
}

void pcs_proc_list_descriptors(struct pcs_proc_ids *fds)
{
    list_numbers("/proc/self/fd", fds);
}

bool pcs_proc_may_keep_open(int fd)
{
    enum {
        SPARE_DESCRIPTORS = 16
    };
    return fd >= 0 && fd <= sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS;
}

bool pcs_proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

uint64_t pcs_proc_cpu_time_step(void)
{
    struct pcs_buffer text = {0};
    const bool has_schedstat = pcs_read_kernel_file("/proc/self/schedstat", &text) &&
                               strcmp(pcs_buffer_text(&text), "0 0 0\n") != 0;
    pcs_buffer_free(&text);
    return has_schedstat ? 1 : PCS_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* On Linux, no process comes this far without a fault. */
bool pcs_proc_is_gvisor(void)
{
    const uint32_t self = (uint32_t)getpid();
    struct pcs_proc_stat stat;
    return pcs_proc_stat(self, self, &stat) && !stat.faults;
}

bool pcs_proc_in_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != INITIAL_PID_NAMESPACE;
}

int64_t pcs_proc_clock_offset(void)
{
    struct pcs_buffer text = {0};
    int64_t offset = 0;
    if (pcs_read_kernel_file("/proc/self/timens_offsets", &text)) {
        /* The first line: the monotonic clock's name, then seconds and nanoseconds. */
        const char *line = pcs_buffer_text(&text);
        char *rest;
        offset = strtoll(line + strcspn(line, " "), &rest, 10) * (int64_t)PCS_SECOND;
        offset += strtoll(rest, NULL, 10);
    }
    pcs_buffer_free(&text);
    return offset;
}
