/* File I/O that copes with signals, short counts and paths that are not what they seem. */
#ifndef PCS_BASE_FILE_H
#define PCS_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* As read(2), but it waits out EINTR and EAGAIN. */
PCS_MUST_CHECK ssize_t pcs_read_some(int fd, void *bytes, size_t size);

/* False, with errno set, unless every byte was written. */
PCS_MUST_CHECK bool pcs_write_all(int fd, const void *bytes, size_t size);

/*
 * Opens `path` for reading if it is a regular file, and fills `status`. Opening a device or a FIFO
 * can hang or have effects, so they are never opened, even if swapped in meanwhile: they fail with
 * errno ENODEV. Returns the descriptor, or -1.
 */
PCS_MUST_CHECK int pcs_open_regular(const char *path, struct stat *status);

/*
 * Replaces `contents` with a file of the kernel's, in /proc or /sys, whose size is not known in
 * advance. False, with errno set, on failure.
 */
PCS_MUST_CHECK bool pcs_read_kernel_file(const char *path, struct pcs_buffer *contents);

/* What follows the last slash. */
const char *pcs_base_name(const char *path);

/* Where a writer's bytes go. */
struct pcs_sink {
    bool (*write)(void *context, const void *bytes, size_t size, struct pcs_error *error);
    void *context;
};

/* A sink that appends to `buffer`. */
struct pcs_sink pcs_sink_of_buffer(struct pcs_buffer *buffer);

#endif
