/* The sort keys: what samples can be grouped by. */
#ifndef PCS_PROFILE_KEY_H
#define PCS_PROFILE_KEY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum pcs_key {
    PCS_KEY_SYMBOL,
    PCS_KEY_DSO,
    PCS_KEY_SRCLINE,
    PCS_KEY_CALLCHAIN,
    PCS_KEY_COMM,
    PCS_KEY_PID,
    PCS_KEY_TID,
    PCS_KEY_PPID,
    PCS_KEY_ANCESTRY,
    PCS_KEY_CPU,
    PCS_KEY_DCACHELINE,
    PCS_KEY_SYMBOL_DADDR,
    PCS_KEY_DSO_DADDR,
    PCS_KEY_FIELD,
    PCS_KEY_OP,
    PCS_KEY_MEM,
    PCS_KEY_SNOOP,
    PCS_KEY_TLB,
    PCS_KEY_LOCKED,
    PCS_KEY_STATE,
    PCS_KEY_WAKER,
    PCS_KEY_SYMBOL_FROM,
    PCS_KEY_SYMBOL_TO,
    PCS_KEY_MISPREDICT,
    PCS_KEY_COUNT,
};

/* A set of keys is a uint32_t of these bits. */
#define PCS_KEY_BIT(key) (UINT32_C(1) << (key))

/* The keys that tell of a sample's data access. */
#define PCS_DATA_KEYS                                                                              \
    (PCS_KEY_BIT(PCS_KEY_DCACHELINE) | PCS_KEY_BIT(PCS_KEY_SYMBOL_DADDR) |                         \
     PCS_KEY_BIT(PCS_KEY_DSO_DADDR) | PCS_KEY_BIT(PCS_KEY_FIELD) | PCS_KEY_BIT(PCS_KEY_OP))

/* With these, each branch record counts as a sample and weighs an even part of the period.
 */
#define PCS_BRANCH_KEYS                                                                            \
    (PCS_KEY_BIT(PCS_KEY_SYMBOL_FROM) | PCS_KEY_BIT(PCS_KEY_SYMBOL_TO) |                           \
     PCS_KEY_BIT(PCS_KEY_MISPREDICT))

enum pcs_value_type {
    PCS_VALUE_TEXT,
    PCS_VALUE_NUMBER,
    PCS_VALUE_CHAIN, /* an array of names */
};

const char *pcs_key_name(enum pcs_key key);
enum pcs_value_type pcs_key_type(enum pcs_key key);

/* Distinct keys, in the user's order. */
struct pcs_keys {
    enum pcs_key items[PCS_KEY_COUNT];
    size_t count;
};

/* Replaces `keys` with "KEY,...". A repeated key counts once. The error lists the valid keys. */
PCS_MUST_CHECK bool pcs_keys_parse(struct pcs_keys *keys, const char *text,
                                   struct pcs_error *error);

/* Appends the key, unless it is there. */
void pcs_keys_add(struct pcs_keys *keys, enum pcs_key key);

/* The key's position, or -1. */
int pcs_keys_find(const struct pcs_keys *keys, enum pcs_key key);

uint32_t pcs_keys_set(const struct pcs_keys *keys);

#endif
