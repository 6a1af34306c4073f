/*
 * Keeps the names of a binary that pcap-sym will not find: one that was deleted or replaced, one in
 * another mount namespace, and the vDSO. Only what samples hit is named.
 */
#ifndef PCS_INGEST_OBJECT_NAMES_H
#define PCS_INGEST_OBJECT_NAMES_H

#include "ingest/object.h"
#include "ingest/outlet.h"

/* A hit. They give its symbol if the object is out of reach; otherwise they note it and give 0. */
pcs_symbol_id pcs_object_hit_code(struct pcs_object *object, struct pcs_dict *dict,
                                  uint64_t offset);
pcs_symbol_id pcs_object_hit_data(struct pcs_object *object, struct pcs_dict *dict, uint64_t offset,
                                  uint64_t code_offset);

/* Whether the object's path leads to it, from here. */
bool pcs_object_is_at_path(const struct pcs_object *object);

/* If an object that was hit has left its path, puts NAME records for its hits. */
void pcs_object_check(struct pcs_object *object, struct pcs_outlet *outlet);

#endif
