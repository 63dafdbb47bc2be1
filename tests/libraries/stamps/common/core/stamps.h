#include <stddef.h>

/* Gives the length of the stamp's name, or -1 if the data is no stamp. */
int stamps_read(const unsigned char *data, size_t size);
