#include "elf/image.h"

#include <libdeflate.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/buffer.h"

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    WORTH_MAPPING = 1 << 20,
    /* Far above what DWARF compresses by. It stops a tiny file from claiming all memory. */
    MAX_COMPRESSION_RATIO = 4096,
};

struct section {
    char name[32];
    const void *given;
    uint64_t stored_offset, stored_size; /* in the file, less any compression header */
    uint32_t compression;                /* 0 for none */
    bool is_mapped;
    uint64_t offset, size; /* in the image */
};

struct pcs_elf_image {
    uint8_t *memory;
    size_t size, mapped_size;
    PCS_VEC(struct section) sections; /* the last one holds the names */
    Elf *handle;
};

static bool find_old_compressed(const struct pcs_elf *elf, const char *name, GElf_Shdr *header)
{
    char old_name[40];
    snprintf(old_name, sizeof old_name, ".z%.32s", name + 1);
    return pcs_elf_section(elf, old_name, header);
}

bool pcs_elf_has_debug_section(const struct pcs_elf *elf, const char *name)
{
    GElf_Shdr header;
    return pcs_elf_section(elf, name, &header) || find_old_compressed(elf, name, &header);
}

static bool take_prefix(const struct pcs_elf *elf, struct section *section, void *bytes,
                        size_t size)
{
    if (section->stored_size < size || !pcs_elf_read(elf, section->stored_offset, bytes, size))
        return false;
    section->stored_offset += size;
    section->stored_size -= size;
    return true;
}

/* Elf32_Chdr and Elf64_Chdr are both three words, with the size in the second. */
static bool read_compression(const struct pcs_elf *elf, struct section *section)
{
    uint8_t header[sizeof(Elf64_Chdr)];
    size_t word = pcs_elf_pointer_size(elf);
    if (!take_prefix(elf, section, header, 3 * word))
        return false;
    section->compression = (uint32_t)pcs_elf_integer(elf, header, 4);
    section->size = pcs_elf_integer(elf, header + word, word);
    return section->compression == ELFCOMPRESS_ZLIB || section->compression == COMPRESSION_ZSTD;
}

static bool read_old_compression(const struct pcs_elf *elf, struct section *section)
{
    char magic[4];
    uint64_t size;
    if (!take_prefix(elf, section, magic, sizeof magic) || memcmp(magic, "ZLIB", 4) != 0 ||
        !take_prefix(elf, section, &size, sizeof size))
        return false;
    section->compression = ELFCOMPRESS_ZLIB;
    section->size = be64toh(size);
    return true;
}

/* Leaves the size 0 if the file lacks the section. */
static bool describe_stored(const struct pcs_elf *elf, struct section *section)
{
    GElf_Shdr header;
    bool is_old = !pcs_elf_section(elf, section->name, &header);
    if (is_old && !find_old_compressed(elf, section->name, &header))
        return true;
    section->stored_offset = header.sh_offset;
    section->stored_size = section->size = header.sh_size;
    if (is_old ? !read_old_compression(elf, section)
               : (header.sh_flags & SHF_COMPRESSED) && !read_compression(elf, section))
        return false;
    return section->size / MAX_COMPRESSION_RATIO <= section->stored_size;
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* A mapped section gets pages of its own. Zeros follow every section, to end unended strings. */
static void place(struct pcs_elf_image *image, struct section section)
{
    uint64_t page = getauxval(AT_PAGESZ), unit = section.is_mapped ? page : 16;
    section.offset = round_up(image->size, unit);
    if (section.is_mapped) {
        section.offset += section.stored_offset % page;
        image->mapped_size += section.size;
    }
    image->size = round_up(section.offset + section.size, unit) + 16;
    PCS_VEC_PUSH(&image->sections, section);
}

static bool plan(struct pcs_elf_image *image, const struct pcs_elf *elf,
                 const struct pcs_elf_part *parts, size_t count, enum pcs_elf_access access)
{
    image->size = sizeof(Elf64_Ehdr) + (count + 2) * sizeof(Elf64_Shdr);
    for (size_t i = 0; i < count; i++) {
        struct section section = {.given = parts[i].bytes, .size = parts[i].size};
        snprintf(section.name, sizeof section.name, "%s", parts[i].name);
        if (!section.given && !describe_stored(elf, &section))
            return false;
        section.is_mapped = access == PCS_ELF_MAP && !section.given && !section.compression &&
                            section.size >= WORTH_MAPPING && pcs_elf_descriptor(elf) >= 0;
        if (section.size)
            place(image, section);
    }
    return image->sections.count > 0;
}

static bool inflate(const void *stored, const struct section *section, void *to)
{
    if (section->compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(to, section->size, stored, section->stored_size) == section->size;
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    bool ok = state && libdeflate_zlib_decompress(state, stored, section->stored_size, to,
                                                  section->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return ok;
}

static bool fill(const struct pcs_elf *elf, const struct section *section, uint8_t *to)
{
    if (section->given) {
        memcpy(to, section->given, section->size);
        return true;
    }
    if (section->is_mapped) {
        uint64_t lead = section->stored_offset % getauxval(AT_PAGESZ);
        return mmap(to - lead, lead + section->size, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                    pcs_elf_descriptor(elf), (off_t)(section->stored_offset - lead)) != MAP_FAILED;
    }
    if (!section->compression)
        return pcs_elf_read(elf, section->stored_offset, to, section->size);
    void *stored = pcs_elf_load(elf, section->stored_offset, section->stored_size);
    bool ok = stored && inflate(stored, section, to);
    free(stored);
    return ok;
}

/* In place, into the image's byte order. */
static bool to_file_order(void *bytes, size_t size, Elf_Type type, const GElf_Ehdr *model)
{
    Elf_Data data = {.d_buf = bytes, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    return elf64_xlatetof(&data, &data, model->e_ident[EI_DATA]);
}

/*
 * DWARF states its own address size, so the 64-bit form serves all. Only .debug_frame takes the
 * size from the file's class, and we unwind only 64-bit code.
 */
static bool write_headers(struct pcs_elf_image *image, const GElf_Ehdr *model)
{
    size_t count = image->sections.count;
    Elf64_Ehdr *header = (Elf64_Ehdr *)image->memory;
    *header = (Elf64_Ehdr){
        .e_type = ET_DYN,
        .e_machine = model->e_machine,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof *header,
        .e_ehsize = sizeof *header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)(count + 1),
        .e_shstrndx = (Elf64_Half)count,
    };
    memcpy(header->e_ident, model->e_ident, EI_NIDENT);
    header->e_ident[EI_CLASS] = ELFCLASS64;

    Elf64_Shdr *table = (Elf64_Shdr *)(header + 1);
    Elf64_Word name = 1;
    for (size_t i = 0; i < count; i++) {
        const struct section *section = &image->sections.items[i];
        table[i + 1] = (Elf64_Shdr){
            .sh_name = name,
            .sh_type = i + 1 == count ? SHT_STRTAB : SHT_PROGBITS,
            .sh_offset = section->offset,
            .sh_size = section->size,
            .sh_addralign = 1,
        };
        name += (Elf64_Word)strlen(section->name) + 1;
    }
    return to_file_order(table, (count + 1) * sizeof *table, ELF_T_SHDR, model) &&
           to_file_order(header, sizeof *header, ELF_T_EHDR, model);
}

static bool build(struct pcs_elf_image *image, const struct pcs_elf *elf)
{
    struct pcs_buffer names = {0};
    pcs_buffer_byte(&names, 0);
    for (size_t i = 0; i < image->sections.count; i++) {
        pcs_buffer_string(&names, image->sections.items[i].name);
        pcs_buffer_byte(&names, 0);
    }
    pcs_buffer_byte(&names, 0);
    place(image, (struct section){.given = names.bytes, .size = names.size});

    void *memory = mmap(NULL, image->size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool ok = memory != MAP_FAILED;
    image->memory = ok ? memory : NULL;
    if (ok &&
        !image->mapped_size) /* all of it is about to be written, so fewer faults are a gain */
        madvise(memory, image->size, MADV_HUGEPAGE);
    for (size_t i = 0; ok && i < image->sections.count; i++)
        ok = fill(elf, &image->sections.items[i], image->memory + image->sections.items[i].offset);
    pcs_buffer_free(&names);
    if (ok && write_headers(image, pcs_elf_header(elf)))
        image->handle = elf_memory(memory, image->size);
    return image->handle;
}

struct pcs_elf_image *pcs_elf_image_new(const struct pcs_elf *elf, const struct pcs_elf_part *parts,
                                        size_t count, enum pcs_elf_access access)
{
    struct pcs_elf_image *image = PCS_NEW(struct pcs_elf_image);
    if (plan(image, elf, parts, count, access) && build(image, elf))
        return image;
    pcs_elf_image_free(image);
    return NULL;
}

void pcs_elf_image_free(struct pcs_elf_image *image)
{
    if (!image)
        return;
    elf_end(image->handle);
    if (image->memory)
        munmap(image->memory, image->size);
    PCS_VEC_FREE(&image->sections);
    free(image);
}

Elf *pcs_elf_image_handle(const struct pcs_elf_image *image)
{
    return image->handle;
}

const uint8_t *pcs_elf_image_section(const struct pcs_elf_image *image, const char *name,
                                     size_t *size)
{
    for (size_t i = 0; i < image->sections.count; i++) {
        const struct section *section = &image->sections.items[i];
        if (strcmp(section->name, name) == 0) {
            *size = section->size;
            return image->memory + section->offset;
        }
    }
    *size = 0;
    return NULL;
}

size_t pcs_elf_image_bytes(const struct pcs_elf_image *image)
{
    return image->size - image->mapped_size;
}

bool pcs_elf_image_maps_file(const struct pcs_elf_image *image)
{
    return image->mapped_size > 0;
}

static void supply_zeros(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t size = getauxval(AT_PAGESZ);
    void *page = (void *)((uintptr_t)info->si_addr & ~(size - 1));
    if (info->si_code == BUS_ADRERR &&
        mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void pcs_elf_survive_truncation(void)
{
    struct sigaction action = {.sa_sigaction = supply_zeros, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}
