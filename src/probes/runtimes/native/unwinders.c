/* The program's own walks of its stack, which should meet no frame of the probe's. */
#include "probes/runtimes/native/entries.h"
#include "probes/runtimes/native/native.h"
#include "probes/unwind/memory.h"
#include "probes/unwind/stubs.h"

#include <execinfo.h>
#include <link.h>
#include <unwind.h>

enum {
    FRAMES_ON_STACK = 256
};

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static bool is_programs(uintptr_t address)
{
    return address < (uintptr_t)&__ehdr_start || address >= (uintptr_t)returns_stubs + RETURNS_SIZE;
}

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
        if (is_programs((uintptr_t)all[i]))
            frames[kept++] = all[i];
    if (all != near)
        probe_unmap(all, size);
    return kept;
}

/* The rest are reached by patches. As symbols they would take in the unwinder that glibc loads to
 * cancel a thread, and to look that up needs the loader's lock. */

struct walker {
    _Unwind_Trace_Fn visit;
    void *argument;
    __typeof__(&_Unwind_GetIP) get_address;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    const struct walker *walker = argument;
    return is_programs(walker->get_address(context)) ? walker->visit(context, walker->argument)
                                                     : _URC_NO_REASON;
}

static _Unwind_Reason_Code walk_stack(_Unwind_Trace_Fn visit, void *argument)
{
    struct walker walker = {visit, argument, NEXT_FOR_CALLER(_Unwind_GetIP)};
    return NEXT_FOR_CALLER(_Unwind_Backtrace)(visit_frame, &walker);
}

/* An exception begins with its class. Some runtimes pass a number instead. */
static bool is_panic(uintptr_t exception)
{
    char class[8];
    return memory_fetch(class, exception, sizeof class) == sizeof class &&
           (!memcmp(class, "MOZ\0RUST", sizeof class) || !memcmp(class, "TSUR\0ZOM", sizeof class));
}

/* This is how a personality routine hands an exception to the frame where it is about to land. */
static void set_register(struct _Unwind_Context *context, int number, _Unwind_Word value)
{
    if (number == __builtin_eh_return_data_regno(0) && native_is_traced && is_panic(value))
        native_land_panic(NEXT_FOR_CALLER(_Unwind_GetCFA)(context));
    NEXT_FOR_CALLER(_Unwind_SetGR)(context, number, value);
}

uintptr_t unwinders_stand_in(enum stand_in stand_in)
{
    return stand_in == STAND_IN_BACKTRACE ? (uintptr_t)walk_stack : (uintptr_t)set_register;
}
