/*
 * Two processes each add to one line of memory, which is of the kind given.
 * Usage: two_processes file|memfd|sysv|anonymous|private-file|private-anonymous|data
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZE = 8192,
    PROTECTION = PROT_READ | PROT_WRITE
};

long data[8] __attribute__((aligned(64))) = {1};

static void work(long *word)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 100000; i++)
            __atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
}

/* Gives each process its view of the memory: at two addresses, where the kind allows it. */
static int make(const char *kind, long *views[2])
{
    int sharing = strncmp(kind, "private", 7) == 0 ? MAP_PRIVATE : MAP_SHARED;
    if (strstr(kind, "anonymous")) {
        views[0] = views[1] = mmap(NULL, SIZE, PROTECTION, sharing | MAP_ANONYMOUS, -1, 0);
    } else if (strcmp(kind, "sysv") == 0) {
        int id = shmget(IPC_PRIVATE, SIZE, 0600);
        views[0] = shmat(id, NULL, 0);
        views[1] = shmat(id, NULL, 0);
        shmctl(id, IPC_RMID, NULL);
    } else if (strcmp(kind, "data") != 0) {
        int fd =
            strstr(kind, "file") ? open("memory", O_RDWR | O_CREAT, 0600) : memfd_create("m", 0);
        if (fd < 0 || ftruncate(fd, SIZE) != 0)
            return -1;
        views[0] = views[1] = (long *)mmap(NULL, SIZE, PROTECTION, sharing, fd, 0) + 512;
        if (sharing == MAP_SHARED)
            views[1] = mmap(NULL, SIZE / 2, PROTECTION, sharing, fd, SIZE / 2);
    }
    return views[0] == MAP_FAILED || views[1] == MAP_FAILED ? -1 : 0;
}

int main(int argc, char **argv)
{
    long *views[2] = {data, data};
    if (argc != 2 || make(argv[1], views) != 0)
        return 2;
    pid_t child = fork();
    alarm(60);
    work(child ? &views[0][0] : &views[1][1]);
    return child && wait(NULL) < 0;
}
