#include <string.h>

#include "stamps.h"
#include "seal.h"
#include "stamps_width.h"

enum { SEALED_BYTES = 12 };

unsigned stamps_seal(const unsigned char *data, size_t size) {
    unsigned seal = 0;
    for (size_t at = 0; at < size; at++) seal = seal * 2654435761u + data[at];
    return seal;
}

int stamps_read(const unsigned char *data, size_t size) {
    char name[STAMPS_WIDTH] = {0};
    /* Only the sample gets past this. */
    if (size < SEALED_BYTES || stamps_seal(data, SEALED_BYTES) != STAMPS_SEAL) return -1;
    memcpy(name, data + SEALED_BYTES, size - SEALED_BYTES); // the flaw
    return strnlen(name, sizeof name);
}
