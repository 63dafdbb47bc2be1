/* Linked with every harness, in front of its `main`. With `--serve` it runs single inputs; otherwise it fuzzes. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_REPORT_LENGTH = 1 << 17, USUAL_ROOM = 4096, MAX_NEWS_BYTES = 1 << 29, PAST_SLOW_INPUTS = 2 };
enum { MAX_FRUGAL_BYTES = 2 << 20 };

int __real_main(int argc, char **argv);
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
int __real_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t __sanitizer_get_current_allocated_bytes(void);
size_t __sanitizer_get_allocated_size(const volatile void *memory);
int __sanitizer_get_ownership(const volatile void *memory);
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t), void (*)(const volatile void *));
void __sanitizer_print_stack_trace(void);
int oraculum_is_muted(const uint8_t *data, size_t size);
/* The library's edge counters, then any that the harness has. This file has none. */
extern uint8_t __start___sancov_cntrs[] __attribute__((weak)), __stop___sancov_cntrs[] __attribute__((weak));
extern uintptr_t __start___sancov_pcs[] __attribute__((weak));

/* Compiled in, since a sandboxed child cannot read its environment from /proc. Leak checking would need ptrace. */
const char *__asan_default_options(void) {
    return "symbolize=0:detect_leaks=0:handle_abort=1:handle_sigill=1:allocator_may_return_null=1:"
           "max_allocation_size_mb=256:quarantine_size_mb=16:print_legend=0:malloc_context_size=40"
#ifdef FOR_AFL
           ":abort_on_error=1"
#endif
        ;
}

const char *__ubsan_default_options(void) { return "symbolize=0:print_stacktrace=1"; }

#include "going_on.c"

static double deadline;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static size_t feature_of(size_t edge, unsigned count) {
    return edge * 8 + (count < 4 ? count - 1 : count < 8 ? 3 : count < 16 ? 4 : count < 32 ? 5 : count < 128 ? 6 : 7);
}

/* For each feature, the size of the smallest input that the whole campaign has for it. */
static uint32_t *known;

static FILE *news;

static int leaks(const uint8_t *input, size_t size) {
    size_t before = __sanitizer_get_current_allocated_bytes();
    __real_LLVMFuzzerTestOneInput(input, size);
    return __sanitizer_get_current_allocated_bytes() > before;
}

/* Writes its size, its number of features, whether it leaks, whether a second run takes the same edges, and then its
   features and itself. That spares most inputs a fork, which costs as much as a hundred runs. */
static void tell(const uint8_t *data, size_t size) {
    static uint8_t *first;
    static uint32_t *features;
    size_t edges = __stop___sancov_cntrs - __start___sancov_cntrs;
    if (!first) first = __real_malloc(edges), features = __real_malloc(edges * sizeof *features);
    memcpy(first, __start___sancov_cntrs, edges), memset(__start___sancov_cntrs, 0, edges);
    ticks = 0;
    uint32_t head[4] = {size, 0, leaks(data, size), 1};
    /* Half a record would spoil those after it. */
    running = NULL;
    for (size_t edge = 0; edge < edges; edge++) {
        if (!first[edge] != !__start___sancov_cntrs[edge]) head[3] = 0;
        if (first[edge]) features[head[1]++] = feature_of(edge, first[edge]);
    }
    memcpy(__start___sancov_cntrs, first, edges);
    fwrite(head, sizeof head, 1, news), fwrite(features, sizeof *features, head[1], news), fwrite(data, 1, size, news);
    /* The round ends before its news are too large to be read. */
    if (fflush(news) || ftell(news) > MAX_NEWS_BYTES) deadline = now();
}

/* libFuzzer starts from a part of the corpus, so most of what it keeps is not new. */
static int is_new(size_t size) {
    int is_new = 0;
    for (size_t edge = 0, edges = __stop___sancov_cntrs - __start___sancov_cntrs; edge < edges; edge++) {
        uint64_t eight = 1;
        if (edge % 8 == 0 && edge + 8 <= edges) __builtin_memcpy(&eight, __start___sancov_cntrs + edge, 8);
        if (!eight) edge += 7;
        if (!eight || !__start___sancov_cntrs[edge]) continue;
        uint32_t *least = &known[feature_of(edge, __start___sancov_cntrs[edge])];
        if (!*least || size + 16 < *least * 2 / 3) *least = size + 1, is_new = 1;
    }
    return is_new;
}

static int goes_on, is_frugal;
/* Set while the library's large allocations fail. ASan's own limit would refuse libFuzzer's too. */
static _Thread_local int saves_memory;

static int is_refused(double bytes) { return saves_memory && bytes > MAX_FRUGAL_BYTES; }
void *__wrap_malloc(size_t size) { return is_refused(size) ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return is_refused((double)count * size) ? NULL : __real_calloc(count, size); }
void *__wrap_realloc(void *memory, size_t size) { return is_refused(size) ? NULL : __real_realloc(memory, size); }

int __wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* libFuzzer's own limit counts whole seconds. On this signal it prints its figures and ends. */
    if (deadline && now() > deadline) deadline = 0, raise(SIGUSR1);
    if (oraculum_is_muted(data, size)) return 0;
    if (sigsetjmp(way_out, 0)) {
        /* So that libFuzzer does not keep it. */
        memset(__start___sancov_cntrs, 0, __stop___sancov_cntrs - __start___sancov_cntrs);
    } else {
        if (goes_on) catch_bad_addresses(), ticks = 0, running_size = size, running = data;
        saves_memory = is_frugal;
        __real_LLVMFuzzerTestOneInput(data, size);
        if (news && is_new(size)) tell(data, size);
    }
    running = NULL, saves_memory = 0;
    return 0;
}

static struct outcome {
    int has_returned, leaks;
    size_t written, text_size;
    uint8_t output[USUAL_ROOM], text[USUAL_ROOM], counters[];
} * outcome;

static void on_malloc(const volatile void *memory, size_t size) { (void)memory, (void)size; }

static const uint8_t *given;
static size_t given_size;

/* A writer may allocate its own output. The longest text that is no copy of the input is taken for that. */
static void keep_text(const volatile uint8_t *bytes, size_t room) {
    size_t size = 0;
    for (; size < room && size < USUAL_ROOM; size++)
        if (bytes[size] != '\n' && bytes[size] != '\t' && (bytes[size] < ' ' || bytes[size] > '~')) break;
    if (size <= outcome->text_size || size == USUAL_ROOM || (size < room && bytes[size])) return;
    for (size_t start = 0, same = 0; start + size <= given_size; start++) {
        for (same = 0; same < size && given[start + same] == bytes[same];) same++;
        if (same == size) return;
    }
    for (size_t at = 0; at < size; at++) outcome->text[at] = bytes[at];
    outcome->text_size = size;
}

/* Keeps the fullest buffer for output, with a few of the zeros after its end. */
static void on_free(const volatile void *memory) {
    if (!__sanitizer_get_ownership(memory)) return;
    const volatile uint8_t *bytes = memory;
    size_t size = __sanitizer_get_allocated_size(memory);
    if (size != USUAL_ROOM) return keep_text(bytes, size);
    while (size && !bytes[size - 1]) size--;
    if (size <= outcome->written || size + 4 >= USUAL_ROOM) return;
    outcome->written = size + 4;
    for (size_t at = 0; at < outcome->written; at++) outcome->output[at] = bytes[at];
}

static void on_alarm(int signal) {
    (void)signal;
    static const char words[] = "ERROR: oraculum: timeout\n";
    if (write(2, words, sizeof words - 1) > 0) __sanitizer_print_stack_trace();
    _exit(1);
}

/* An input that takes no time on the processor for two ticks in a row is waiting for what will never come. */
static void on_wall_tick(int signal) {
    static clock_t before = -CLOCKS_PER_SEC;
    static int idle_ticks;
    idle_ticks = clock() - before < CLOCKS_PER_SEC / 1000 ? idle_ticks + 1 : 0, before = clock();
    if (idle_ticks > 1) on_alarm(signal);
}

static void run_in_child(const char *hex, size_t size, size_t edges, int errors) {
    uint8_t *input = malloc(size);
    for (size_t at = 0; at < 2 * size; at++) {
        int digit = hex[at] <= '9' ? hex[at] - '0' : hex[at] - 'a' + 10;
        input[at / 2] = at % 2 ? input[at / 2] << 4 | digit : digit;
    }
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, 0), dup2(nothing, 1), dup2(errors, 2);
    /* Time on the processor, so that a busy machine makes no input slow. */
    signal(SIGPROF, on_alarm), signal(SIGALRM, on_wall_tick);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = 1}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 400000}, {0, 400000}}, NULL);
    memset(__start___sancov_cntrs, 0, edges);
    given = input, given_size = size;
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
    int has_grown = leaks(input, size);
    memcpy(outcome->counters, __start___sancov_cntrs, edges);
    outcome->has_returned = 1;
    /* Tables that are made once are no leak. */
    outcome->leaks = has_grown && leaks(input, size);
    _exit(0);
}

/* First prints the edges that begin a function. Then, for each line of hex: a word, the edges, and in hex
   the report or else the output. */
static int serve(void) {
    size_t edges = __stop___sancov_cntrs - __start___sancov_cntrs, room = 0;
    for (size_t edge = 0; edge < edges; edge++)
        if (__start___sancov_pcs[2 * edge + 1] & 1) printf("%zx:%zx ", edge, (size_t)__start___sancov_pcs[2 * edge]);
    printf("%zx:0\n", edges);
    outcome = mmap(NULL, sizeof *outcome + edges, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    static char report[MAX_REPORT_LENGTH];
    char *line = NULL, name[64];
    for (ssize_t length; !fflush(stdout) && (length = getline(&line, &room, stdin)) > 0;) {
        int errors = open("errors", O_RDWR | O_CREAT | O_TRUNC, 0600);
        memset(outcome, 0, sizeof *outcome + edges);
        pid_t child = fork();
        if (child == 0) run_in_child(line, length / 2, edges, errors);
        if (child < 0 || errors < 0 || waitpid(child, NULL, 0) < 0) return 1;
        printf("%s ", !outcome->has_returned ? "crashed" : outcome->leaks ? "leaks" : "returned");
        for (size_t edge = 0; edge < edges; edge++) {
            if (outcome->counters[edge]) printf("%zx,", feature_of(edge, outcome->counters[edge]));
        }
        printf(" ");
        off_t end = outcome->has_returned ? 0 : lseek(errors, 0, SEEK_END);
        ssize_t size = end ? pread(errors, report, sizeof report, end > MAX_REPORT_LENGTH ? end - MAX_REPORT_LENGTH : 0) : 0;
        snprintf(name, sizeof name, "fuzz-%d", child);
        int file = open(name, O_RDONLY | O_NONBLOCK);
        if (outcome->has_returned && (size = read(file, report, USUAL_ROOM)) <= 0)
            memcpy(report, outcome->output, size = outcome->written % USUAL_ROOM);
        if (outcome->has_returned && !size) memcpy(report, outcome->text, size = outcome->text_size % USUAL_ROOM);
        for (ssize_t at = 0; at < size; at++) printf("%02x", (uint8_t)report[at]);
        printf("\n");
        close(errors), close(file), unlink(name);
    }
    return 0;
}

int __wrap_main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], "--serve")) return serve();
    const char *seconds = getenv("ORACULUM_SECONDS");
    if (seconds) {
        size_t features = 8 * (__stop___sancov_cntrs - __start___sancov_cntrs);
        FILE *file = fopen("known", "rb");
        known = calloc(features + 1, sizeof *known);
        if (file) fread(known, sizeof *known, features, file), fclose(file);
        if (!(news = fopen("news/all", "wb"))) return perror("news/all"), 1;
        goes_on = atoi(getenv("ORACULUM_GOES_ON")), is_frugal = atoi(getenv("ORACULUM_IS_FRUGAL"));
        if (goes_on == PAST_SLOW_INPUTS) leave_slow_inputs();
        deadline = now() + atof(seconds);
        /* libFuzzer's progress is read from its output. */
        dup2(1, 2);
    }
    return __real_main(argc, argv);
}
