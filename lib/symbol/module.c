#include "symbol/module.h"

#include "elf/image.h"

struct pcs_module_files {
    const struct pcs_elf_search *search;
    char *path;
    struct pcs_elf *binary;
    struct pcs_elf *debug;       /* a separate debug file, or NULL */
    const struct pcs_elf *dwarf; /* whichever of the two has DWARF, or NULL */
    struct pcs_symtab *symtab;
    struct pcs_debuginfo *debuginfo;
    struct pcs_fields *fields;
    bool has_sought_debuginfo;
    uint64_t confirmed_reads;
};

static bool has_dwarf(const struct pcs_elf *elf)
{
    return elf && pcs_elf_has_debug_section(elf, ".debug_info");
}

struct pcs_module_files *pcs_module_open(const struct pcs_elf_search *search,
                                         const struct pcs_elf_wanted *wanted,
                                         enum pcs_elf_absence *absence)
{
    struct pcs_elf *binary = pcs_elf_find_binary(search, wanted, absence);
    if (!binary)
        return NULL;
    struct pcs_module_files *files = PCS_NEW(struct pcs_module_files);
    files->search = search;
    files->path = pcs_strdup(wanted->path);
    files->binary = binary;
    GElf_Shdr header;
    if (!has_dwarf(binary) || !pcs_elf_section(binary, ".symtab", &header))
        files->debug = pcs_elf_find_debug(search, binary, wanted->path);
    files->dwarf = has_dwarf(files->debug) ? files->debug : has_dwarf(binary) ? binary : NULL;
    return files;
}

void pcs_module_close(struct pcs_module_files *files)
{
    if (!files)
        return;
    pcs_fields_free(files->fields);
    pcs_debuginfo_free(files->debuginfo);
    pcs_symtab_free(files->symtab);
    pcs_elf_free(files->debug);
    pcs_elf_free(files->binary);
    free(files->path);
    free(files);
}

struct pcs_elf *pcs_module_binary(const struct pcs_module_files *files)
{
    return files->binary;
}

struct pcs_symtab *pcs_module_symtab(struct pcs_module_files *files)
{
    if (!files->symtab)
        files->symtab = pcs_symtab_new(files->binary, files->debug);
    return files->symtab;
}

struct pcs_debuginfo *pcs_module_debuginfo(struct pcs_module_files *files)
{
    if (!files->has_sought_debuginfo && files->dwarf)
        files->debuginfo = pcs_debuginfo_new(files->search, files->dwarf, files->path);
    files->has_sought_debuginfo = true;
    return files->debuginfo;
}

struct pcs_fields *pcs_module_fields(struct pcs_module_files *files)
{
    if (!files->fields && pcs_module_debuginfo(files))
        files->fields = pcs_fields_new(files->binary, files->debuginfo);
    return files->fields;
}

bool pcs_module_function(struct pcs_module_files *files, uint64_t offset, bool may_use_dwarf,
                         struct pcs_symtab_entry *entry)
{
    bool found = pcs_symtab_function(pcs_module_symtab(files), offset, entry);
    uint64_t address;
    if (found && !entry->name && may_use_dwarf && pcs_module_debuginfo(files) &&
        pcs_elf_address_of(files->binary, offset, &address))
        entry->name = pcs_debuginfo_function(files->debuginfo, address);
    return found;
}

void pcs_module_lines(struct pcs_module_files *files, uint64_t offset, bool with_inlined,
                      struct pcs_source_lines *lines)
{
    lines->chain.count = 0;
    uint64_t address;
    if (!pcs_elf_address_of(files->binary, offset, &address))
        return;
    if (pcs_module_debuginfo(files))
        pcs_debuginfo_lines(files->debuginfo, address, with_inlined, lines);
    const struct pcs_gopclntab *go = pcs_symtab_go(pcs_module_symtab(files));
    if (go && !lines->chain.count)
        pcs_gopclntab_lines(go, address, with_inlined, lines);
}

/* Most answers come from tables that were copied earlier, and need no system call. */
bool pcs_module_confirm(struct pcs_module_files *files)
{
    uint64_t reads =
        pcs_elf_read_count(files->binary) + (files->debug ? pcs_elf_read_count(files->debug) : 0);
    bool has_read = reads != files->confirmed_reads;
    files->confirmed_reads = reads;
    if (has_read)
        return !pcs_elf_was_rewritten(files->binary) &&
               !(files->debug && pcs_elf_was_rewritten(files->debug));
    bool is_mapped = files->debuginfo && pcs_debuginfo_maps_file(files->debuginfo);
    return !is_mapped || !pcs_elf_was_rewritten(files->dwarf);
}

const char *pcs_module_trouble(const struct pcs_module_files *files)
{
    if (files->debuginfo)
        return pcs_debuginfo_trouble(files->debuginfo);
    bool has_failed = files->has_sought_debuginfo && files->dwarf;
    return has_failed ? "no source lines, since its DWARF is damaged" : NULL;
}

size_t pcs_module_bytes(const struct pcs_module_files *files)
{
    return (files->symtab ? pcs_symtab_bytes(files->symtab) : 0) +
           (files->debuginfo ? pcs_debuginfo_bytes(files->debuginfo) : 0) +
           (files->fields ? pcs_fields_bytes(files->fields) : 0);
}
