#include "probes/unwind/heap.h"

#include "probes/core/internal.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/modules.h"

#include <pthread.h>
#include <unistd.h>

enum {
    STRIPES = 16,
    PATIENCE_NAPS = 10000,
    NAP_NS = 100000,
    ARENA_SPAN = 64 << 20,
    ARENA_SLOTS = 256,
};

extern void *__curbrk;
extern char __libc_single_threaded __attribute__((weak)); /* from glibc 2.32 */

/* Readers and those who take memory away each announce themselves, then look for the other. */
static struct {
    _Alignas(64) _Atomic uint32_t count;
} readers[STRIPES];
static _Atomic uint32_t takers;
PROBE_LOCAL _Atomic uint32_t *heap_held;

static atomic_bool is_guarded, arenas_last;
static _Atomic uintptr_t heap_start; /* 0 until it is needed; UINTPTR_MAX if it is not trusted */

/* A thread's arena begins with this, at a multiple of ARENA_SPAN. */
struct arena_head {
    uintptr_t arena, earlier;
    size_t size, readable;
};

/* The start of a span, plus one of these. */
enum verdict {
    SPAN_ARENA = 1,
    SPAN_OTHER
};
static _Atomic uintptr_t spans[ARENA_SLOTS];

/* A reader that a signal handler jumped out of may never finish. */
static void exclude_readers(void)
{
    struct probe_shelter shelter;
    struct timespec nap = {.tv_nsec = NAP_NS};
    heap_release();
    takers++;
    for (size_t i = 0, naps = 0; i < STRIPES && is_guarded;) {
        if (!readers[i].count) {
            i++;
            continue;
        }
        probe_shelter(&shelter);
        KERNEL(nanosleep, &nap);
        probe_unshelter(&shelter);
        if (++naps == PATIENCE_NAPS)
            is_guarded = false;
    }
}

static bool join_readers(void)
{
    if (!heap_held && is_guarded && !takers) {
        _Atomic uint32_t *count = &readers[probe_current->number % STRIPES].count;
        ++*count;
        heap_held = count;
    }
    if (!takers && is_guarded && heap_held)
        return true;
    heap_release();
    return false;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int brk(void *end)
{
    if (!end || end >= __curbrk)
        return NEXT(brk)(end);
    exclude_readers();
    int result = NEXT(brk)(end);
    takers--;
    return result;
}

static _Atomic uintptr_t *slot_of(uintptr_t span)
{
    return &spans[span / ARENA_SPAN % ARENA_SLOTS];
}

/* An arena's later heaps may be unmapped, but its first never is. */
static bool is_first_heap(uintptr_t span)
{
    struct arena_head head;
    return memory_fetch(&head, span, sizeof head) == sizeof head && !head.earlier &&
           head.arena - span - sizeof head <= sizeof head && head.size &&
           head.size <= head.readable && head.readable <= ARENA_SPAN && !(head.readable % RAW_PAGE);
}

static size_t size_in_arena(uintptr_t address)
{
    uintptr_t span = address & -(uintptr_t)ARENA_SPAN, known = *slot_of(span);
    if (!arenas_last)
        return 0;
    if (UNLIKELY(known - span - 1 >= SPAN_OTHER))
        *slot_of(span) = known = span + (is_first_heap(span) ? SPAN_ARENA : SPAN_OTHER);
    if (known != span + SPAN_ARENA)
        return 0;
    size_t readable = ((const volatile struct arena_head *)span)->readable;
    return address - span < readable && readable <= ARENA_SPAN ? span + readable - address : 0;
}

static size_t size_in_main_heap(uintptr_t address, uintptr_t end)
{
    struct probe_shelter shelter;
    if (UNLIKELY(!heap_start)) {
        probe_lock(&shelter);
        uintptr_t unset = 0, start = mapping_start(end - 1);
        atomic_compare_exchange_strong(&heap_start, &unset, start ? start : UINTPTR_MAX);
        probe_unlock(&shelter);
    }
    return address >= heap_start ? end - address : 0;
}

size_t heap_hold(uintptr_t address)
{
    bool is_alone = &__libc_single_threaded && __libc_single_threaded;
    if (!is_alone && !join_readers())
        return 0;
    uintptr_t end = (uintptr_t) * (void *volatile *)&__curbrk;
    return address < end ? size_in_main_heap(address, end) : is_alone ? 0 : size_in_arena(address);
}

void heap_distrust(uintptr_t low)
{
    uintptr_t span = low & -(uintptr_t)ARENA_SPAN;
    bool is_in_main_heap = low < (uintptr_t)__curbrk;
    if (!is_in_main_heap && !(arenas_last && is_first_heap(span)))
        return;
    exclude_readers();
    if (is_in_main_heap)
        heap_start = UINTPTR_MAX;
    else
        arenas_last = false;
    takers--;
}

/* Under strict accounting, glibc takes back the unused end of an arena. */
static bool overcommits(void)
{
    char mode = '2';
    int file = kernel_open("/proc/sys/vm/overcommit_memory", O_RDONLY);
    if (file < 0)
        return false;
    bool is_lax = KERNEL(read, file, &mode, 1) == 1 && mode != '2';
    KERNEL(close, file);
    return is_lax;
}

static void recover(const struct probe_thread *thread)
{
    (void)thread;
    heap_release();
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct recovery recovery = {.let_go = recover};
    recovery_add(&recovery);
}

static void in_child(void)
{
    memset(readers, 0, sizeof readers);
    heap_held = NULL;
    takers = 0;
}

void heap_guard(void)
{
    static atomic_bool was_tried;
    if (!filter_has_kind(probe.control, RULE_ARGUMENTS | RULE_RESULT | RULE_TEXT) ||
        atomic_exchange(&was_tried, true))
        return;
    struct probe_shelter shelter;
    struct stat threads; /* a directory has two links, and one for each inside it */
    probe_shelter(&shelter);
    if (kernel_stat("/proc/self/task", &threads) && threads.st_nlink == 3 &&
        !pthread_atfork(NULL, NULL, in_child)) {
        is_guarded = probe_redirect(NEXT_NAMED(void *, "sbrk"), (void *)NEXT(brk), (void *)brk);
        arenas_last = is_guarded && overcommits();
    }
    probe_unshelter(&shelter);
}
