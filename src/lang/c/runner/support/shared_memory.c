/* AFL++ shares memory by System V calls, which the sandbox refuses since they reach other programs' segments.
   Preloaded, these put files in the working folder in their place. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

static int open_segment(int id, int flags) {
    char name[32];
    snprintf(name, sizeof name, "segment-%d", id);
    return open(name, O_RDWR | flags, 0600);
}

int shmget(key_t key, size_t size, int flags) {
    static int last_id;
    (void)key, (void)flags;
    int file = open_segment(++last_id, O_CREAT), is_sized = file >= 0 && !ftruncate(file, size);
    close(file);
    return is_sized ? last_id : -1;
}

void *shmat(int id, const void *address, int flags) {
    (void)address, (void)flags;
    int file = open_segment(id, 0);
    void *memory = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return memory;
}

int shmctl(int id, int command, struct shmid_ds *status) {
    (void)id, (void)command, (void)status;
    return 0;
}
