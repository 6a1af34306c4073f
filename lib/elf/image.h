/*
 * An ELF file in memory that has only the debug sections that the caller chose, decompressed, for
 * dwarf_begin_elf. Given the file itself, libdw would read and inflate every section, miss those
 * that zstd compressed, and open other files by paths that it finds there.
 */
#ifndef PCS_ELF_IMAGE_H
#define PCS_ELF_IMAGE_H

#include "elf/elf.h"

struct pcs_elf_image;

struct pcs_elf_part {
    const char *name;  /* ".debug_info", which also finds ".zdebug_info" */
    const void *bytes; /* if set, the section is a copy of these rather than the file's */
    size_t size;
};

enum pcs_elf_access {
    PCS_ELF_READ,
    /*
     * Large sections that are not compressed are mapped, and cost only the pages that are touched.
     * The program must survive SIGBUS if the file is then cut: see pcs_elf_survive_truncation.
     */
    PCS_ELF_MAP,
};

/*
 * Parts that `elf` lacks are left out. NULL if that leaves none, or if one cannot be read or
 * decompressed. Neither `elf` nor the parts are kept.
 */
PCS_MUST_CHECK struct pcs_elf_image *pcs_elf_image_new(const struct pcs_elf *elf,
                                                       const struct pcs_elf_part *parts,
                                                       size_t count, enum pcs_elf_access access);
void pcs_elf_image_free(struct pcs_elf_image *image);

/* It lasts as long as the image. */
Elf *pcs_elf_image_handle(const struct pcs_elf_image *image);

/* A section's bytes, in place. An absent one is NULL and has size 0. */
const uint8_t *pcs_elf_image_section(const struct pcs_elf_image *image, const char *name,
                                     size_t *size);

/* The memory that it holds apart from mapped sections. */
size_t pcs_elf_image_bytes(const struct pcs_elf_image *image);

/* Some section is mapped, and so changes if the file does. */
bool pcs_elf_image_maps_file(const struct pcs_elf_image *image);

/* Whether the file has that debug section, compressed or not. */
bool pcs_elf_has_debug_section(const struct pcs_elf *elf, const char *name);

/* Sets the process's SIGBUS handler, so that pages behind the end of a mapped file read as zero. */
void pcs_elf_survive_truncation(void);

#endif
