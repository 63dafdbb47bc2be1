#include "stamps.h"

int main(void) { return stamps_read((const unsigned char *)"", 0) != -1; }
