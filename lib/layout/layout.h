/*
 * A type's members with the time that each cost, and a better order for them if there is one.
 * Strings are raw bytes, and NULL where unknown.
 */
#ifndef PCS_LAYOUT_LAYOUT_H
#define PCS_LAYOUT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>

#include "format/entries.h"

enum {
    PCS_LAYOUT_LINE_BYTES = 64 /* only x86-64's samples have types */
};

struct pcs_layout_member {
    const char *name, *declaration;
    struct pcs_type_member entry; /* without its ids */
    uint64_t weight;
    bool is_used; /* by the code around a sampled access, if not by a sample */

    uint32_t writers;   /* how many threads */
    const char *writer; /* the function that writes it most */
    uint32_t tid;       /* with one writer, that thread */
    const char *comm;
};

/* A member in its new place. */
struct pcs_placed_member {
    const struct pcs_layout_member *member;
    uint32_t offset;
    uint32_t padding; /* bytes to be declared in front of it */
};

struct pcs_suggestion {
    const struct pcs_placed_member *order;
    size_t count;
    uint32_t size;

    /* The lines of one object that the hot code touches, on average over where objects begin. */
    double lines_before, lines_after;
    bool parts_writers; /* it moves apart what different threads write */

    const char *declaration; /* several lines; NULL if some member cannot be written */
};

/* Why there is no suggestion. */
enum pcs_no_suggestion {
    PCS_NO_SUGGESTION_NO_CHOICE,   /* a scalar, a union, a library's type, or one member */
    PCS_NO_SUGGESTION_FEW_SAMPLES, /* or too small a share of them */
    PCS_NO_SUGGESTION_PACKED,      /* its order is likely to be that of a file or a protocol */
    PCS_NO_SUGGESTION_CACHED,      /* the samples keep falling on the same few objects */
    PCS_NO_SUGGESTION_NO_GAIN,
};

struct pcs_layout {
    const char *name, *tag;
    struct pcs_type entry;                   /* without its ids */
    const struct pcs_layout_member *members; /* by offset */
    size_t member_count;

    uint64_t weight;
    uint64_t namesakes; /* the weight in other types of this name, which is left out of the rest */

    const struct pcs_suggestion *suggestion; /* or NULL */
    enum pcs_no_suggestion no_suggestion;
};

#endif
