/* Opens a recording's files, and reads all that lies outside their records. */
#ifndef PCS_PERFDATA_FILES_H
#define PCS_PERFDATA_FILES_H

#include "perfdata/catalog.h"
#include "perfdata/splitter.h"

/* One file's records. Only a folder has more than one part. */
struct pcs_perfdata_part {
    struct pcs_splitter *splitter;
    const char *name; /* within the folder, or NULL */
    uint64_t time;    /* of the last record read */
};

/* Start with `{.catalog = ...}`. The strings are in the catalog. */
struct pcs_perfdata_files {
    struct pcs_catalog *catalog;
    PCS_VEC(struct pcs_perfdata_part) parts;
    PCS_VEC(struct pcs_perfdata_damage) damage;
};

/* Fails only if nothing at all can be read. Lesser harm is added to `damage`. */
PCS_MUST_CHECK bool pcs_perfdata_files_open(struct pcs_perfdata_files *files, const char *path,
                                            struct pcs_error *error);

void pcs_perfdata_files_add_damage(struct pcs_perfdata_files *files, struct pcs_gap gap,
                                   const char *detail);

void pcs_perfdata_files_free(struct pcs_perfdata_files *files);

#endif
