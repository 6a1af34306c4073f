#include "note.h"

enum {
    MOST_LINES = 5
};

/* Below this share, a lack that is normal is not worth a line. */
#define LEAST_PERCENT 0.5

static const struct {
    const char *why, *cure;
    bool is_normal;
} lacks[] = {
    [PCS_LACK_MISSING] = {"missing", "put a copy under --symfs=DIR", false},
    [PCS_LACK_UNREADABLE] = {"unreadable", "run as a user who may read it", false},
    [PCS_LACK_NOT_REGULAR] = {"not a regular file", "put the recorded binary under --symfs=DIR",
                              false},
    [PCS_LACK_MALFORMED] = {"cut short, or not an ELF file",
                            "put the recorded binary under --symfs=DIR", false},
    [PCS_LACK_CHANGED] = {"changed since the recording", "put the recorded build under --symfs=DIR",
                          false},
    [PCS_LACK_UNVERIFIABLE] = {"recorded with no identity to check",
                               "vouch for a copy with --symfs=DIR", false},
    [PCS_LACK_STRIPPED] = {"stripped", "install its debug symbols, or give --debug-dir=DIR", true},
    [PCS_LACK_JIT] = {"generated code in no perf map",
                      "record with node --perf-basic-prof, java -XX:+DumpPerfMapAtExit or the like",
                      true},
    [PCS_LACK_KERNEL] = {"kernel names were not available",
                         "record with pcap-rec as a user who sees addresses in /proc/kallsyms",
                         true},
    [PCS_LACK_VDSO] = {"the recorder found no name", "only the kernel's build has more", true},
};

static bool is_notable(const struct pcs_shortfall *shortfall,
                       const struct pcs_lacking_module *module)
{
    return module->reason != PCS_LACK_DEBUG_FILE && !module->is_named_later &&
           (!lacks[module->reason].is_normal ||
            pcs_shortfall_percent(shortfall, module) >= LEAST_PERCENT);
}

static void note_names(const struct pcs_cli *cli, const struct pcs_shortfall *shortfall)
{
    size_t count = 0;
    for (size_t i = 0; i < shortfall->modules.count; i++) {
        const struct pcs_lacking_module *module = &shortfall->modules.items[i];
        if (!is_notable(shortfall, module) || count++ >= MOST_LINES)
            continue;
        if (count == 1)
            pcs_cli_note(cli, "code without names, by share of the %s:",
                         shortfall->has_mixed_events ? "samples" : "weight");
        pcs_cli_note(cli, "%6.1f%%  %s: %s; %s", pcs_shortfall_percent(shortfall, module),
                     module->path, lacks[module->reason].why, lacks[module->reason].cure);
    }
    if (count > MOST_LINES)
        pcs_cli_note(cli, "         and lighter modules");
}

static void note_debug_files(const struct pcs_cli *cli, const struct pcs_shortfall *shortfall)
{
    for (size_t i = 0, count = 0; i < shortfall->modules.count && count < MOST_LINES; i++) {
        const struct pcs_lacking_module *module = &shortfall->modules.items[i];
        if (module->reason == PCS_LACK_DEBUG_FILE) {
            pcs_cli_note(cli, "%s: %s", module->path, module->detail);
            count++;
        }
    }
}

void sym_note_shortfall(const struct pcs_cli *cli, const struct pcs_shortfall *shortfall)
{
    note_names(cli, shortfall);
    note_debug_files(cli, shortfall);
    if (shortfall->has_reduced)
        pcs_cli_note(cli, "a reduced stream has no addresses left to name; run pcap-sym before "
                          "pcap-agg --format=pcs");
}
