/* The stream that ingest writes. The first failure sticks, so that callers check once. */
#ifndef PCS_INGEST_OUTLET_H
#define PCS_INGEST_OUTLET_H

#include "format/writer.h"

struct pcs_outlet {
    struct pcs_writer *writer;
    struct pcs_dict *dict;
    uint64_t time; /* in the stream */
    bool failed;
    struct pcs_error error;
};

/* Puts the record at the present time. */
static inline void pcs_outlet_put(struct pcs_outlet *outlet, struct pcs_record *record)
{
    record->time = outlet->time;
    if (!outlet->failed)
        outlet->failed = !pcs_writer_put(outlet->writer, record, &outlet->error);
}

static inline void pcs_outlet_mark(struct pcs_outlet *outlet, enum pcs_record_type type)
{
    pcs_outlet_put(outlet, &(struct pcs_record){.type = type});
}

/* Names what earlier samples hit in `module`. */
static inline void pcs_outlet_name(struct pcs_outlet *outlet, pcs_module_id module,
                                   pcs_symbol_id symbol)
{
    pcs_outlet_put(outlet, &(struct pcs_record){.type = PCS_RECORD_NAME, .name = {module, symbol}});
}

#endif
