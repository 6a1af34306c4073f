/*
 * Carries entries from one dictionary to another, each once, along with all that they name. It
 * notices when either dictionary is cleared. This is how a filter passes records on.
 */
#ifndef PCS_FORMAT_COPIER_H
#define PCS_FORMAT_COPIER_H

#include "format/dict.h"
#include "format/record.h"

struct pcs_copier;

/*
 * May change an entry before it is added to `to`. `entry` is the struct of its kind, and the ids
 * in it are already those of `to`. Called once per entry and epoch, and never for strings.
 */
typedef void pcs_copier_hook(void *context, struct pcs_dict *to, void *entry);

/* Both dictionaries must outlive the copier. */
struct pcs_copier *pcs_copier_new(const struct pcs_dict *from, struct pcs_dict *to);
void pcs_copier_free(struct pcs_copier *copier);

void pcs_copier_set_hook(struct pcs_copier *copier, enum pcs_kind kind, pcs_copier_hook *hook,
                         void *context);

/* The id in `to` of the entry that has `id` in `from`. */
uint32_t pcs_copier_entry(struct pcs_copier *copier, enum pcs_kind kind, uint32_t id);

/* Changes every id in the record from one of `from` to one of `to`. */
void pcs_copier_record(struct pcs_copier *copier, struct pcs_record *record);

#endif
