/* The values that options take. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/vec.h"
#include "cli/options.h"

/* Reads digits up to the first other character. False if there are none, or they overflow. */
static bool scan_digits(const char **text, uint64_t *number)
{
    const char *start = *text;
    for (*number = 0; isdigit((unsigned char)**text); ++*text)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number))
            return false;
    return *text != start;
}

bool pcs_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                      struct pcs_error *error)
{
    const char *end = text;
    if (scan_digits(&end, number) && !*end && *number >= least && *number <= most)
        return true;
    if (most == UINT64_MAX)
        return PCS_FAIL(error, "'%s' is not a whole number of at least %" PRIu64, text, least);
    return PCS_FAIL(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                    most);
}

/* A decimal fraction, in billionths. `*text` moves past it. */
static bool scan_decimal(const char **text, uint64_t *billionths)
{
    uint64_t whole = 0, fraction = 0;
    bool starts_with_fraction = (*text)[0] == '.' && isdigit((unsigned char)(*text)[1]);
    if (!starts_with_fraction && !scan_digits(text, &whole))
        return false;
    if (**text == '.')
        for (uint64_t unit = PCS_SECOND / 10; isdigit((unsigned char)*++*text); unit /= 10)
            fraction += unit * (uint64_t)(**text - '0');
    return !__builtin_mul_overflow(whole, PCS_SECOND, billionths) &&
           !__builtin_add_overflow(*billionths, fraction, billionths);
}

bool pcs_parse_seconds(const char *text, uint64_t *nanoseconds, struct pcs_error *error)
{
    const char *end = text;
    return (scan_decimal(&end, nanoseconds) && (!*end || strcmp(end, "s") == 0)) ||
           PCS_FAIL(error, "'%s' is not a number of seconds, such as 1.5", text);
}

bool pcs_take_flag(void *target, const char *text, struct pcs_error *error)
{
    (void)text;
    (void)error;
    *(bool *)target = true;
    return true;
}

bool pcs_take_string(void *target, const char *text, struct pcs_error *error)
{
    *(const char **)target = text;
    return !text || *text || PCS_FAIL(error, "the value is empty");
}

bool pcs_take_folder(void *target, const char *text, struct pcs_error *error)
{
    struct stat status;
    if (stat(text, &status) != 0)
        return PCS_FAIL_ERRNO(error, "cannot use '%s'", text);
    if (!S_ISDIR(status.st_mode))
        return PCS_FAIL(error, "'%s' is not a folder; give the folder that holds it", text);
    *(const char **)target = text;
    return true;
}

bool pcs_take_positive(void *target, const char *text, struct pcs_error *error)
{
    return pcs_parse_number(text, 1, UINT64_MAX, target, error);
}

bool pcs_take_percent(void *target, const char *text, struct pcs_error *error)
{
    const char *end = text;
    uint64_t billionths;
    if (!scan_decimal(&end, &billionths) || (*end && strcmp(end, "%") != 0) ||
        billionths > 100 * PCS_SECOND)
        return PCS_FAIL(error, "'%s' is not a number from 0 to 100", text);
    *(double *)target = (double)billionths / 1e9;
    return true;
}

bool pcs_take_duration(void *target, const char *text, struct pcs_error *error)
{
    return pcs_parse_seconds(text, target, error) &&
           (*(uint64_t *)target > 0 || PCS_FAIL(error, "the time must be above 0"));
}

bool pcs_take_ids(void *target, const char *text, struct pcs_error *error)
{
    struct pcs_id_list *ids = target;
    for (const char *at = text;; at++) {
        uint64_t id;
        if (!scan_digits(&at, &id) || id > INT32_MAX || (*at && *at != ','))
            return PCS_FAIL(error, "'%s' is not a list of ids, such as 10,42", text);
        PCS_VEC_PUSH(ids, (uint32_t)id);
        if (!*at)
            return true;
    }
}
