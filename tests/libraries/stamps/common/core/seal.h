/* Not installed. */
unsigned stamps_seal(const unsigned char *data, size_t size);
