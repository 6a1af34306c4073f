#include "ingest/object.h"

#include "elf/locate.h"

void pcs_object_close(struct pcs_object *object)
{
    if (object->cfi)
        pcs_cfi_free(object->cfi);
    if (object->symtab)
        pcs_symtab_free(object->symtab);
    if (object->elf)
        pcs_elf_free(object->elf);
    pcs_map_free(&object->code_hits);
    pcs_map_free(&object->data_hits);
    *object = (struct pcs_object){
        .path = object->path,
        .identity = object->identity,
        .identity_kind = object->identity_kind,
    };
}

void pcs_object_free(struct pcs_object *object)
{
    pcs_object_close(object);
    free(object->path);
    free(object->identity);
    free(object);
}

struct pcs_symtab *pcs_object_symtab(struct pcs_object *object)
{
    if (object->symtab)
        return object->symtab;
    struct pcs_elf *debug =
        pcs_elf_find_debug(&(struct pcs_elf_search){0}, object->elf, object->path);
    struct pcs_symtab *symtab = pcs_symtab_new(object->elf, debug);
    if (debug)
        pcs_elf_free(debug);
    if (pcs_elf_was_rewritten(object->elf))
        pcs_symtab_free(symtab);
    else
        object->symtab = symtab;
    return object->symtab;
}

struct pcs_cfi *pcs_object_cfi(struct pcs_object *object)
{
    if (!object->cfi)
        object->cfi = pcs_cfi_new(object->elf);
    return object->cfi;
}

static bool function_at(void *context, uint64_t address, uint64_t *start, uint64_t *size)
{
    struct pcs_object *object = context;
    uint64_t offset;
    if (!pcs_elf_offset_of(object->elf, address, &offset))
        return false;
    struct pcs_elf_function function;
    if (pcs_elf_function_at(object->elf, offset, &function)) {
        *start = function.address;
        *size = function.size;
        return true;
    }
    struct pcs_symtab *symtab = pcs_object_symtab(object);
    struct pcs_symtab_entry entry;
    if (!symtab || !pcs_symtab_function(symtab, offset, &entry))
        return false;
    *start = address - (offset - entry.start);
    *size = entry.size;
    return true;
}

static bool read_bytes(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct pcs_object *object = context;
    uint64_t offset;
    return pcs_elf_offset_of(object->elf, address, &offset) &&
           pcs_elf_read(object->elf, offset, bytes, size);
}

struct pcs_x86_code pcs_object_code(struct pcs_object *object)
{
    return (struct pcs_x86_code){
        .id = object->serial,
        .context = object,
        .function_at = function_at,
        .read = read_bytes,
    };
}
