#include "capture/ptrace/channel.h"

#include <stdio.h>
#include <sys/mman.h>

#include "capture/capture.h"

struct pcs_channel *pcs_channel_map(size_t size)
{
    struct pcs_channel *channel = mmap(NULL, sizeof *channel + size, PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (channel == MAP_FAILED)
        return NULL;
    channel->size = size;
    return channel;
}

void pcs_channel_unmap(struct pcs_channel *channel)
{
    if (channel)
        munmap(channel, sizeof *channel + channel->size);
}

static struct pcs_message *message_at(struct pcs_channel *channel, uint64_t position)
{
    return (struct pcs_message *)&channel->ring[position % channel->size / sizeof(uint64_t)];
}

static size_t whole_size(size_t contents)
{
    return sizeof(struct pcs_message) + ((contents + 7) & ~(size_t)7);
}

struct pcs_message *pcs_channel_reserve(struct pcs_channel *channel, size_t size, unsigned quarters)
{
    const uint64_t head = channel->head, before_end = channel->size - head % channel->size;
    const uint64_t skipped = whole_size(size) > before_end ? before_end : 0;
    const uint64_t used = head - channel->tail + whole_size(size);
    if (used > channel->size / 4 * quarters || used + skipped > channel->size)
        return NULL;
    if (skipped) {
        message_at(channel, head)->size = 0;
        channel->head = head + skipped;
    }
    return message_at(channel, head + skipped);
}

void pcs_channel_commit(struct pcs_channel *channel, struct pcs_message *message, size_t size)
{
    message->size = whole_size(size);
    channel->head += message->size;
}

void pcs_channel_warm(struct pcs_channel *channel, size_t size)
{
    enum {
        STRIDE = 64
    };
    const uint64_t head = channel->head;
    const uint64_t end = PCS_MIN(head + whole_size(size), channel->tail + channel->size);
    for (uint64_t position = head; position < end; position += STRIDE)
        channel->ring[(position & (channel->size - 1)) / sizeof(uint64_t)] = 0;
}

void pcs_channel_put_task(struct pcs_channel *channel, const struct pcs_perf_record *record)
{
    const char *text = record->type == PERF_RECORD_COMM    ? record->comm.name
                       : record->type == PERF_RECORD_MMAP2 ? record->mmap.path
                                                           : "";
    const size_t size = strlen(text) + 1;
    struct pcs_message *message = pcs_channel_reserve(channel, size, 4);
    if (!message) {
        channel->lost_task_records++;
        return;
    }
    message->event = PCS_CAPTURE_NO_EVENT;
    message->record = *record;
    text = memcpy(message->contents, text, size);
    if (record->type == PERF_RECORD_COMM)
        message->record.comm.name = text;
    else if (record->type == PERF_RECORD_MMAP2)
        message->record.mmap.path = text;
    pcs_channel_commit(channel, message, size);
}

void pcs_channel_remark(struct pcs_channel *channel, enum pcs_remark remark, const char *comm)
{
    if (channel->remarks[remark].is_made)
        return;
    snprintf(channel->remarks[remark].comm, PCS_COMM_SIZE, "%s", comm);
    channel->remarks[remark].is_made = true;
}

const struct pcs_message *pcs_channel_peek(struct pcs_channel *channel)
{
    while (channel->tail != channel->head) {
        const struct pcs_message *message = message_at(channel, channel->tail);
        if (message->size)
            return message;
        channel->tail += channel->size - channel->tail % channel->size;
    }
    return NULL;
}

void pcs_channel_release(struct pcs_channel *channel, const struct pcs_message *message)
{
    channel->tail += message->size;
}
