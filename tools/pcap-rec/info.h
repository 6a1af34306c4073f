/* Where, when and how a live recording is made. */
#ifndef PCS_REC_INFO_H
#define PCS_REC_INFO_H

#include "ingest/ingest.h"
#include "options.h"

/* Puts the INFO records. The recording starts now. */
void rec_put_info(struct pcs_ingest *ingest, const struct rec_options *options);

#endif
