/* Build-ids and content hashes, as the text that streams and debug folders know them by. */
#ifndef PCS_ELF_IDENTITY_H
#define PCS_ELF_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

/* In lower-case hex. The caller frees it. */
PCS_NEVER_NULL char *pcs_identity_text(const uint8_t *bytes, size_t size);

/*
 * Whether a file whose build-id is `actual`, or NULL, is the one that a recording states. Kernels
 * and perf.data keep only 20 bytes of an id, and old ones pad a shorter id with zeros.
 */
bool pcs_build_id_matches(const char *stated, const char *actual);

#endif
