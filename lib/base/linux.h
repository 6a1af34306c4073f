/* What Linux has and the oldest headers that we build with lack: glibc 2.28 and Linux 4.18. */
#ifndef PCS_BASE_LINUX_H
#define PCS_BASE_LINUX_H

#include <sys/syscall.h>
#include <unistd.h>

/* Since Linux 5.1, a new system call has the same number on every processor. */
enum {
    PCS_SYS_IO_URING_ENTER = 426,
    PCS_SYS_FSOPEN = 430,
    PCS_SYS_FSCONFIG = 431,
    PCS_SYS_FSMOUNT = 432,
    PCS_SYS_PIDFD_OPEN = 434,
    PCS_SYS_PIDFD_GETFD = 438,
    PCS_SYS_EPOLL_PWAIT2 = 441,

    PCS_FSOPEN_CLOEXEC = 1,
    PCS_FSCONFIG_CMD_CREATE = 6,
    PCS_FSMOUNT_CLOEXEC = 1,
    PCS_MOUNT_ATTR_RDONLY = 1,
    PCS_PTRACE_GET_SYSCALL_INFO = 0x420e,
    PCS_TRAP_HWBKPT = 4,
};

static inline pid_t pcs_gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

#endif
