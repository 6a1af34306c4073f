#include "elf/identity.h"

#include <string.h>

enum {
    KEPT_DIGITS = 40
};

char *pcs_identity_text(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char *text = pcs_alloc(size + 1, 2);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return text;
}

bool pcs_build_id_matches(const char *stated, const char *actual)
{
    if (!actual || strlen(stated) != KEPT_DIGITS)
        return actual && strcmp(stated, actual) == 0;
    size_t digits = PCS_MIN(strlen(actual), KEPT_DIGITS);
    return strncmp(stated, actual, digits) == 0 &&
           strspn(stated + digits, "0") == KEPT_DIGITS - digits;
}
