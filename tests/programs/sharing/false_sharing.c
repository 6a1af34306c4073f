/* Threads that fight over a line although they use different bytes of it. */
#include "race.h"

struct stats {
    atomic_long hits, misses;
} LINE stats;

static void atomic_neighbours(int self)
{
    RACING(self)
        atomic_fetch_add(self ? &stats.misses : &stats.hits, 1);
}

LINE volatile long slots[8];

static void array_slots(int self)
{
    RACING(self)
        slots[self]++;
}

LINE atomic_int narrow[2];

static void narrow_neighbours(int self)
{
    RACING(self)
        narrow[self]++;
}

LINE volatile char flags[2];

static void byte_neighbours(int self)
{
    RACING(self)
        flags[self]++;
}

struct account {
    atomic_long balance;
};

static struct account *accounts[2];

static void heap_structs(int self)
{
    struct account *account = accounts[self];
    RACING(self)
        account->balance++;
}

static void start_on_heap(void (*racer)(int))
{
    do {
        accounts[0] = accounts[1];
        accounts[1] = calloc(1, sizeof *accounts[1]);
    } while ((size_t)accounts[0] / 64 != (size_t)accounts[1] / 64);
    race_threads(racer);
}

static int segment;

static void two_processes(int self)
{
    atomic_long *counters = map_shared(4096, segment);
    if (self)
        counters = map_shared(4096, segment); /* at another address than the parent's */
    RACING(self)
        counters[self]++;
}

static void start_on_segment(void (*racer)(int))
{
    segment = memfd_create("segment", 0);
    if (segment < 0 || ftruncate(segment, 4096))
        abort();
    race_processes(racer);
}

struct settings {
    volatile long limit, generation;
} LINE settings;

static void rare_writer(int self)
{
    race->length = 500 * MILLISECONDS;
    if (self == 0) {
        RACING(self)
            (void)settings.limit;
        return;
    }
    for (; race_goes_on(self); usleep(500))
        settings.generation = 1;
}

/* The line takes only a part of the time. */
static void amid_other_work(int self)
{
    race->length = 400 * MILLISECONDS;
    unsigned long state = 1;
    RACING(self) {
        for (int i = 0; i < 40; i++)
            state = (state ^ state >> 7) * 0x9e3779b97f4a7c15U;
        atomic_fetch_add(self ? &stats.misses : &stats.hits, (long)state);
    }
}

struct shard {
    pthread_spinlock_t lock;
    volatile int count;
};

LINE struct shard shards[2];

static void own_locks(int self)
{
    pthread_spin_init(&shards[self].lock, 0);
    RACING(self) {
        pthread_spin_lock(&shards[self].lock);
        shards[self].count++;
        pthread_spin_unlock(&shards[self].lock);
    }
}

int main(int argc, char **argv)
{
    static const struct race_case cases[] = {
        {"atomic-neighbours", atomic_neighbours, NULL},
        {"array-slots", array_slots, NULL},
        {"narrow-neighbours", narrow_neighbours, NULL},
        {"byte-neighbours", byte_neighbours, NULL},
        {"heap-structs", heap_structs, start_on_heap},
        {"two-processes", two_processes, start_on_segment},
        {"rare-writer", rare_writer, NULL},
        {"amid-other-work", amid_other_work, NULL},
        {"own-locks", own_locks, NULL},
        {0},
    };
    return run_case(cases, argc, argv);
}
