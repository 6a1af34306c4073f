/* Any stream is refused or read safely, and a filter's copy of it says the same. */
#include "format/header.h"
#include "support/fuzz.h"
#include "support/streams.h"

/* Makes every header's checksums right, so that changes reach the parsers behind them. */
static void repair(uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at + PCS_HEADER_SIZE <= size; at++) {
        if (memcmp(bytes + at, PCS_SYNC, PCS_SYNC_SIZE) != 0)
            continue;
        struct pcs_header header;
        pcs_header_unpack(bytes + at, &header);
        header.stored_size = PCS_MIN(header.stored_size, size - at - PCS_HEADER_SIZE);
        if (header.codec == PCS_CODEC_PLAIN)
            header.plain_size = header.stored_size;
        header.checksum = pcs_checksum(bytes + at + PCS_HEADER_SIZE, header.stored_size);
        pcs_header_pack(&header, bytes + at);
        at += PCS_HEADER_SIZE + header.stored_size - 1;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint8_t *repaired = pcs_memdup(bytes, size);
    repair(repaired, size);

    struct reading first = read_stream(repaired, size);
    struct pcs_buffer copy = {0};
    if (!first.failed && first.begins != first.ends)
        abort();
    if (!first.failed && copy_stream(repaired, size, 0, &copy)) {
        struct reading second = read_stream(copy.bytes, copy.size);
        if (second.failed || second.gaps != first.gaps ||
            second.digests.count != first.digests.count)
            abort();
        for (size_t i = 0; i < first.digests.count; i++)
            if (first.digests.items[i] != second.digests.items[i])
                abort();
        free(second.digests.items);
    }
    pcs_buffer_free(&copy);
    free(first.digests.items);
    free(repaired);
    return 0;
}
