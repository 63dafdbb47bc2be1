/* Runs each file in a folder through a harness that is built for llvm-cov. */
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BATCH = 128, MAX_INPUT_LENGTH = 1 << 21, MAX_MEMORY_BYTES = 1 << 29 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A child writes its counts as it exits, so one that crashes loses them. */
static int run(const char *folder, struct dirent **names, int count) {
    int status = 1;
    pid_t child = fork();
    if (child) return child > 0 && waitpid(child, &status, 0) > 0 && status == 0;
    /* Under the sanitizer a huge allocation fails, and these inputs were kept for what they do then. */
    setrlimit(RLIMIT_AS, &(struct rlimit){MAX_MEMORY_BYTES, MAX_MEMORY_BYTES});
    for (int index = 0; index < count; index++) {
        char path[8192];
        snprintf(path, sizeof path, "%s/%s", folder, names[index]->d_name);
        FILE *file = names[index]->d_name[0] == '.' ? NULL : fopen(path, "rb");
        if (!file) continue;
        static uint8_t input[MAX_INPUT_LENGTH];
        size_t size = fread(input, 1, sizeof input, file);
        fclose(file);
        alarm(5);
        LLVMFuzzerTestOneInput(input, size);
    }
    exit(0);
}

int main(int argc, char **argv) {
    struct dirent **names;
    int count = argc == 2 ? scandir(argv[1], &names, NULL, alphasort) : -1;
    for (int first = 0; first < count; first += BATCH) {
        int size = count - first < BATCH ? count - first : BATCH;
        if (!run(argv[1], names + first, size))
            for (int index = 0; index < size; index++) run(argv[1], names + first + index, 1);
    }
    return count < 0;
}
