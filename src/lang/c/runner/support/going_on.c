/* Included by driver.c. A crash that is met often would end each round at once. So the first input to come to each
   faulting place is saved as a crash, and every one is left before the fault happens. What it had allocated is lost. */
#include <setjmp.h>
#include <ucontext.h>

enum { MAX_FAULTING_PLACES = 64, TICK_MICROSECONDS = 200000 };

static sigjmp_buf way_out;
/* Set while an input runs that may be left. */
static _Thread_local const uint8_t *running;
static size_t running_size;
static volatile sig_atomic_t ticks;

static int save_running(size_t number) {
    char name[32];
    snprintf(name, sizeof name, "crashes/left-%zu", number);
    int file = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return file >= 0 && write(file, running, running_size) == (ssize_t)running_size && !close(file);
}

/* If it returns, the fault takes its course. */
__attribute__((noinline)) static void leave_input(uintptr_t place) {
    static uintptr_t places[MAX_FAULTING_PLACES];
    static size_t count;
    size_t at = 0;
    while (at < count && places[at] != place) at++;
    if (!running || at == MAX_FAULTING_PLACES || (at == count && !save_running(at))) return;
    if (at == count) places[count++] = place;
    siglongjmp(way_out, 1);
}

static struct sigaction sanitizers_handler;

static void on_bad_address(int signal, siginfo_t *details, void *context) {
#if defined(__x86_64__)
    leave_input(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
#elif defined(__aarch64__)
    leave_input(((ucontext_t *)context)->uc_mcontext.pc);
#endif
    sigaction(signal, &sanitizers_handler, NULL);
}

static void catch_bad_addresses(void) {
    struct sigaction own = {.sa_sigaction = on_bad_address, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    if (!sanitizers_handler.sa_flags) sigaction(SIGSEGV, &own, &sanitizers_handler);
}

static void on_tick(int signal) {
    if (running && ++ticks > 1) siglongjmp(way_out, 1);
}

/* One that lasts from a tick of the processor's time to the next is left too, and is not saved. */
static void leave_slow_inputs(void) {
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_NODEFER | SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}}, NULL);
}

/* Each ends in a tail call, so a report's stack has no frame of ours. The linker's flags are made from the lines below. */
#define WRAPPER(name) \
    void __real_##name(void *, void *, void *, void *); \
    void __wrap_##name(void *first, void *second, void *third, void *fourth) { \
        leave_input((uintptr_t)__builtin_return_address(0)); \
        __real_##name(first, second, third, fourth); \
    }

WRAPPER(abort)
WRAPPER(__assert_fail)
WRAPPER(__asan_report_load1)
WRAPPER(__asan_report_load2)
WRAPPER(__asan_report_load4)
WRAPPER(__asan_report_load8)
WRAPPER(__asan_report_load16)
WRAPPER(__asan_report_load_n)
WRAPPER(__asan_report_store1)
WRAPPER(__asan_report_store2)
WRAPPER(__asan_report_store4)
WRAPPER(__asan_report_store8)
WRAPPER(__asan_report_store16)
WRAPPER(__asan_report_store_n)
WRAPPER(__ubsan_handle_add_overflow_abort)
WRAPPER(__ubsan_handle_sub_overflow_abort)
WRAPPER(__ubsan_handle_mul_overflow_abort)
WRAPPER(__ubsan_handle_negate_overflow_abort)
WRAPPER(__ubsan_handle_divrem_overflow_abort)
WRAPPER(__ubsan_handle_shift_out_of_bounds_abort)
WRAPPER(__ubsan_handle_out_of_bounds_abort)
