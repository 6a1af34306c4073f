/* Runs a fuzz target over saved inputs, without libFuzzer, so that each finding stays a test. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "support/fuzz.h"

int main(int argc, char **argv)
{
    struct pcs_buffer input = {0};
    for (int i = 1; i < argc; i++) {
        if (!pcs_read_kernel_file(argv[i], &input)) {
            perror(argv[i]);
            return 1;
        }
        /* An exact copy, so that ASan sees a read past the end. */
        uint8_t *exact = pcs_realloc(NULL, input.size, 1);
        memcpy(exact, input.bytes, input.size);
        LLVMFuzzerTestOneInput(exact, input.size);
        free(exact);
    }
    pcs_buffer_free(&input);
    return argc > 1 ? 0 : 1;
}
