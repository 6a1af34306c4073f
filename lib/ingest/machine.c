#include "ingest/machine.h"

#include <sys/utsname.h>

void pcs_machine_init(struct pcs_machine *machine, const struct pcs_ingest_options *options)
{
    struct utsname here;
    const char *arch = options->arch;
    if (!arch)
        arch = uname(&here) == 0 ? here.machine : "";
    *machine = (struct pcs_machine){
        .source = options->source,
        .symfs = options->symfs,
        .notes = options->notes,
        .is_x86_64 = strcmp(arch, "x86_64") == 0,
        .start = options->start,
        .now = options->start,
        .ended = options->ended,
    };
    /* A live recording has just begun, unless a time namespace has moved our clock. */
    uint64_t now = pcs_clock_now();
    if (options->source == PCS_INGEST_LIVE && options->start &&
        now - options->start > 10 * PCS_SECOND)
        machine->clock_skew = options->start - now;
}

void pcs_machine_free(struct pcs_machine *machine)
{
    for (size_t i = 0; i < machine->build_ids.count; i++)
        free(machine->build_ids.items[i]);
    PCS_VEC_FREE(&machine->build_ids);
    pcs_strings_free(&machine->paths);
}

char *pcs_build_id_text(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = pcs_alloc(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return text;
}

bool pcs_build_id_matches(const char *stated, const char *actual)
{
    if (!actual || strncmp(stated, actual, strlen(actual)) != 0)
        return false;
    const char *rest = stated + strlen(actual);
    return rest[strspn(rest, "0")] == 0;
}

void pcs_machine_add_build_id(struct pcs_machine *machine, const char *path, const uint8_t *bytes,
                              size_t size)
{
    uint32_t id = pcs_strings_add(&machine->paths, path);
    PCS_VEC_EXTEND(&machine->build_ids, (size_t)id + 1);
    char **known = &machine->build_ids.items[id];
    char *text = pcs_build_id_text(bytes, size);
    /* Two files had this path, and nothing says which of them a mapping is of. */
    if (*known && strcmp(*known, text) != 0)
        *text = 0;
    free(*known);
    *known = text;
}

const char *pcs_machine_build_id(const struct pcs_machine *machine, const char *path)
{
    uint32_t id = pcs_strings_find(&machine->paths, path);
    const char *text = id ? machine->build_ids.items[id] : "";
    return text[strspn(text, "0")] ? text : NULL;
}

uint64_t pcs_machine_clock(const struct pcs_machine *machine)
{
    return pcs_clock_now() + machine->clock_skew;
}

uint64_t pcs_machine_wall_time(const struct pcs_machine *machine, uint64_t time)
{
    uint64_t now = pcs_machine_clock(machine);
    return pcs_clock_read(CLOCK_REALTIME) - now + time;
}

uint64_t pcs_machine_surely_after(const struct pcs_machine *machine)
{
    uint64_t wall = pcs_machine_wall_time(machine, machine->now);
    if (machine->source == PCS_INGEST_LIVE)
        return wall;
    uint64_t ended = machine->ended ? machine->ended : pcs_clock_read(CLOCK_REALTIME);
    if (!machine->now)
        return ended;
    /* perf's clock starts at about the same moment as CLOCK_MONOTONIC, and drifts from it. */
    wall += PCS_SECOND + machine->now / 5000;
    return PCS_MIN(wall, ended);
}
