/* What each file in tests/fuzz defines. It aborts if a property fails. */
#ifndef PCS_TESTS_FUZZ_H
#define PCS_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif
