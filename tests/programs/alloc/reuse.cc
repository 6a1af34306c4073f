/*
 * Each make_NAME allocates in one way, and only use_NAME touches the result. The objects have one
 * size and change threads, so every address is soon reused by another site.
 * usage: reuse threads|crowd|fork|flood|addresses
 */
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <malloc.h>
#include <new>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr size_t SIZE = 96, OFFSET = 40;
static char text[SIZE];

static inline __attribute__((always_inline)) void touch(void *object)
{
    for (int i = 0; i < 300; i++)
        __atomic_fetch_add((long *)((char *)object + OFFSET), 1, __ATOMIC_RELAXED);
}

// clang-format off
#define WAYS(X) \
    X(malloc, object = malloc(SIZE), free(object)) \
    X(calloc, object = calloc(2, SIZE / 2), free(object)) \
    X(realloc, object = realloc(malloc(8), SIZE), free(object)) \
    X(reallocarray, object = reallocarray(nullptr, 2, SIZE / 2), free(object)) \
    X(aligned_alloc, object = aligned_alloc(32, SIZE), free(object)) \
    X(posix_memalign, (void)!posix_memalign(&object, 32, SIZE), free(object)) \
    X(memalign, object = memalign(32, SIZE), free(object)) \
    X(strdup, object = strdup(text), free(object)) \
    X(new, object = operator new(SIZE), operator delete(object, SIZE)) \
    X(new_array, object = new (std::nothrow) char[SIZE], delete[] (char *)object) \
    X(new_aligned, object = operator new(SIZE, std::align_val_t(32)), \
      operator delete(object, std::align_val_t(32)))
#define DEFINE(name, make, drop) \
    extern "C" void *make_##name() { void *object; make; asm volatile(""); return object; } \
    extern "C" void use_##name(void *object) { touch(object); } \
    static void drop_##name(void *object) { drop; }
#define ROW(name, make, drop) {make_##name, use_##name, drop_##name},
WAYS(DEFINE)
// clang-format on

static const struct {
    void *(*make)();
    void (*use)(void *), (*drop)(void *);
} ways[] = {WAYS(ROW)};
constexpr unsigned WAY_COUNT = sizeof ways / sizeof *ways;

extern "C" __attribute__((noinline)) void *make_old()
{
    void *object = malloc(SIZE);
    asm volatile("");
    return object;
}

extern "C" __attribute__((noinline)) void use_old(void *object)
{
    touch(object);
}

static void *old;
static std::atomic<uintptr_t> slots[4]; /* an object, with its way in the top byte */

/* The tests need a number of samples, however fast the machine is. */
static bool has_run_enough()
{
    timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec || used.tv_nsec > 150000000;
}

static void churn(unsigned seed)
{
    for (int round = 0; round < 60000 || round % 1000 || !has_run_enough(); round++) {
        unsigned way = rand_r(&seed) % WAY_COUNT;
        void *object = ways[way].make();
        ways[way].use(object);
        uintptr_t taken = slots[rand_r(&seed) % 4].exchange((uintptr_t)object | 1UL * way << 56);
        if (taken)
            ways[taken >> 56].drop((void *)(taken << 8 >> 8));
        if (round % 16 == 0)
            use_old(old);
    }
}

/* A joined thread's identity is used again, so these all live at once. */
static void churn_after_a_crowd()
{
    std::vector<std::thread> crowd;
    for (int i = 0; i < 300; i++)
        crowd.emplace_back([] { drop_malloc(make_malloc()); });
    std::thread first(churn, 1), second(churn, 2);
    first.join();
    second.join();
    for (auto &thread : crowd)
        thread.join();
}

static void print_addresses()
{
    for (auto &way : ways)
        printf("%lu ", (uintptr_t)way.make() % 4096);
    try {
        printf("%p", operator new(SIZE_MAX / 4));
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
}

int main(int, char **argv)
{
    memset(text, 'x', SIZE - 1);
    old = make_old();
    if (strcmp(argv[1], "addresses") == 0) {
        std::thread(print_addresses).join();
        print_addresses();
    } else if (strcmp(argv[1], "threads") == 0) {
        std::thread other(churn, 1);
        churn(2);
        other.join();
    } else if (strcmp(argv[1], "crowd") == 0) {
        churn_after_a_crowd();
    } else if (strcmp(argv[1], "fork") == 0) {
        pid_t child = fork();
        churn(child == 0);
        wait(nullptr);
    } else { /* fills the log while the recorder is stopped */
        kill(getppid(), SIGSTOP);
        for (unsigned round = 0; round < 10000000; round++)
            ways[round % 2].drop(ways[round % 2].make());
        kill(getppid(), SIGCONT);
        churn(1);
    }
}
