/*
 * Takes typed members from a JSON object. A missing member, or null, leaves its target alone. The
 * first fault is kept and the rest go on harmlessly, so a parser checks once, at the end.
 */
#ifndef PCS_CAT_OBJECT_H
#define PCS_CAT_OBJECT_H

#include <jansson.h>

#include "base/error.h"
#include "base/strings.h"
#include "members.h"
#include "resolve/resolver.h"

/* What the objects of one input share. */
struct json_context {
    struct pcs_dict *dict;
    struct pcs_resolver *resolver;
    bool failed;
    struct pcs_error error;
    struct pcs_strings unknown_members; /* the first few that nothing asked for */
};

enum {
    MOST_KNOWN_MEMBERS = 64
};

struct object {
    struct json_context *context;
    json_t *json; /* NULL reads as an empty object */
    const char *taken[MOST_KNOWN_MEMBERS];
    size_t taken_count;
};

PCS_PRINTF(2, 3) void json_fail(struct json_context *context, const char *format, ...);

/* False if `json` is NULL or no object. The latter is a fault, which names `what`. */
bool object_open(struct object *object, struct json_context *context, json_t *json,
                 const char *what);

/* Notes the members that were not taken. */
void object_close(struct object *object);

/* Even if it is null. */
bool object_has(const struct object *object, const char *name);

/* Each says whether the member was there and not null. */
json_t *object_take(struct object *object, const char *name);
json_t *object_array(struct object *object, const char *name, size_t most);
bool object_number(struct object *object, const char *name, uint64_t most, uint64_t *value);
bool object_hex(struct object *object, const char *name, uint64_t *value);
bool object_string(struct object *object, const char *name, pcs_string_id *value);
bool object_flag(struct object *object, const char *name, uint32_t bit, uint32_t *flags);
bool object_word(struct object *object, const char *name, enum pcs_vocabulary words,
                 uint32_t *value);

void object_members(struct object *object, const struct member *members, void *row);

/* Faults unless the member is there and not null. */
void object_require(struct object *object, const char *name);

#endif
