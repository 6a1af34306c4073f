/* Walks the stack at each allocation. With the rules cached, a frame costs a few loads. */
#include "preload.h"

/*
 * A cached rule is one word, so threads need no lock to share it. These are the places of its
 * parts. With bit-fields, gcc takes the word apart and puts it together again at each frame.
 */
enum {
    CFA_OFFSET = 0,
    SAVED_FP = 16,
    CFA_FROM_FP = 22,
    COST = 23,
    TAG = 26, /* the bits of the return address that its slot does not give */
};

#define PART(rule, place, next) ((rule) >> (place) & ((1U << ((next) - (place))) - 1))

enum {
    SLOTS = 1 << 9,
    SETS = 1 << 13,
    LARGEST_FRAME = 8 << 20,

    /*
     * The site is the first frame outside the wrappers, but only pcap-agg will know the names. The
     * wrappers are few in optimized code and many otherwise, so optimized frames count for more.
     */
    BUDGET = PCS_HEAP_DEPTH - 1,
    COST_OF_OPTIMIZED = 3,
};

/* The latest rules fill one page, so the program leaves more of them in the processor's cache. */
static _Alignas(4096) _Atomic uint64_t latest[SLOTS];
static _Atomic uint64_t cache[SETS][2];

static void clear(_Atomic uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (atomic_load_explicit(&words[i], memory_order_relaxed))
            atomic_store_explicit(&words[i], 0, memory_order_relaxed);
}

void forget_frame_rules(void)
{
    for (size_t set = 0; set < SETS; set++)
        clear(cache[set], 2);
    clear(latest, SLOTS);
}

static uint64_t learn(uintptr_t ip)
{
    _Atomic uint64_t *set = cache[ip % SETS];
    const struct frame_rule found = find_frame_rule(ip);
    const uint64_t cost = found.saves_others ? COST_OF_OPTIMIZED - found.cfa_from_fp : 1;
    uint64_t rule = ip / SETS << TAG;
    const uint64_t below_ip = found.saved_fp ? found.saved_fp - 1 : 0;
    if (!(found.cfa_offset >> SAVED_FP) && !(below_ip >> (CFA_FROM_FP - SAVED_FP)))
        rule |= found.cfa_offset | below_ip << SAVED_FP |
                (uint64_t)found.cfa_from_fp << CFA_FROM_FP | cost << COST;
    atomic_store_explicit(&set[1], atomic_exchange(&set[0], rule), memory_order_relaxed);
    return rule;
}

static uint64_t load(const _Atomic uint64_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

__attribute__((noinline)) static uint64_t recall(uintptr_t ip)
{
    uint64_t rule = load(&cache[ip % SETS][0]);
    if (rule >> TAG != ip / SETS)
        rule = load(&cache[ip % SETS][1]);
    if (rule >> TAG != ip / SETS)
        rule = learn(ip);
    return PART(rule, 0, TAG) | ip / SLOTS << TAG;
}

bool find_callers(const struct caller *caller, struct site *site)
{
    uintptr_t ip = caller->ip, sp = caller->sp, fp = caller->fp;
    uint64_t hash = site->call;
    uint32_t depth = 0;
    for (int budget = BUDGET; ip;) {
        uint64_t rule = load(&latest[ip % SLOTS]);
        if (__builtin_expect(rule >> TAG != ip / SLOTS, false)) {
            if (is_in_library(ip))
                return false;
            rule = recall(ip);
            atomic_store_explicit(&latest[ip % SLOTS], rule, memory_order_relaxed);
        }
        site->callers[depth++] = ip;
        hash = pcs_heap_hash_caller(hash, ip);
        const uintptr_t base = PART(rule, CFA_FROM_FP, COST) ? fp : sp;
        const uintptr_t *cfa = (const uintptr_t *)base + PART(rule, CFA_OFFSET, SAVED_FP);
        /* Where there is no rule, the CFA is the stack pointer. */
        if (budget <= 0 || (uintptr_t)cfa - sp - 1 >= LARGEST_FRAME)
            break;
        const uintptr_t saved = *(cfa - 1 - PART(rule, SAVED_FP, CFA_FROM_FP)); /* no branch */
        fp = PART(rule, SAVED_FP, CFA_FROM_FP) ? saved : fp;
        ip = cfa[-1];
        sp = (uintptr_t)cfa;
        budget -= (int)PART(rule, COST, TAG);
    }
    site->depth = depth;
    site->hash = hash;
    return depth > 0;
}
