#include "probes/unwind/stubs.h"

#include "probes/runtimes/native/entries.h"

#include <execinfo.h>
#include <link.h>
#include <sys/mman.h>

enum {
    FRAMES_ON_STACK = 256
};

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static struct probe_table stubs;
static size_t used;
static atomic_bool has_failed;

static bool fail(const char *kind)
{
    has_failed = true;
    probe_notice(kind, NULL);
    return false;
}

/* A page is written whole before it may run, so none is ever both writable and executable. */
static bool make_room(void)
{
    if (used == RETURNS_SIZE)
        return fail("processes traced only in part, since calls came from too many places");
    if (used % RAW_PAGE)
        return true;
    for (size_t at = used; at < used + RAW_PAGE; at += RETURNS_STUB_SIZE)
        machine_write_stub(returns_stubs + at);
    return (machine_allows_stubs() &&
            !KERNEL(mprotect, returns_stubs + used, RAW_PAGE, PROT_READ | PROT_EXEC)) ||
           fail("processes not traced, since the system forbids redirecting their returns");
}

static __attribute__((noinline, cold)) uintptr_t make_stub(uintptr_t target)
{
    struct probe_shelter shelter;
    probe_lock(&shelter);
    uintptr_t stub = probe_table_get(&stubs, target);
    if (!stub && !has_failed && make_room()) {
        memcpy(returns_stubs + used + RETURNS_SIZE, &target, sizeof target);
        /* An unwinder looks up the byte before a return address. */
        stub = (uintptr_t)returns_stubs + used + 1;
        used += RETURNS_STUB_SIZE;
        probe_table_put(&stubs, target, stub);
    }
    probe_unlock(&shelter);
    return stub;
}

uintptr_t returns_stub(uintptr_t target)
{
    uintptr_t stub = probe_table_get(&stubs, target);
    return LIKELY(stub) || has_failed || !target ? stub : make_stub(target);
}

/* Gives the frames that there would be with no probe. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
PROBE_EXPORT int backtrace(void **frames, int most)
{
    void *near[FRAMES_ON_STACK];
    int room = most > 0 && most < 1 << 24 ? 2 * most + 16 : 0, kept = 0;
    size_t size = (size_t)room * sizeof *frames;
    void **all = room <= FRAMES_ON_STACK ? near : probe_map(size);
    if (!room || !all)
        return NEXT(backtrace)(frames, most);
    int count = NEXT(backtrace)(all, room);
    for (int i = 0; i < count && kept < most; i++)
        if ((uintptr_t)all[i] < (uintptr_t)&__ehdr_start ||
            (uintptr_t)all[i] >= (uintptr_t)returns_stubs + RETURNS_SIZE)
            frames[kept++] = all[i];
    if (all != near)
        probe_unmap(all, size);
    return kept;
}
