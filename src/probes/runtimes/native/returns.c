#include "probes/unwind/stubs.h"

#include "probes/runtimes/native/entries.h"
#include "probes/unwind/frames.h"

#include <sys/mman.h>

enum {
    FEW_FUNCTIONS = 64, /* in an unwind table: the rest were compiled without one */
};

struct probe_table returns_known;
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

/* A virtual machine looks up the return addresses on its stack, and would not know a stub's. Its
 * code is generated, or else is a stretch that the unwind table leaves out, as V8's built-ins are.
 */
static bool may_be_virtual_machine(uintptr_t target)
{
    struct frame_entry entry;
    const struct module *module = module_of_code(target);
    if (!module || *module->file.path == '[')
        return !module || !module->frame_index;
    return frames_count(module) > FEW_FUNCTIONS && !frames_find(module, target - 1, &entry) &&
           !frames_find(module, target, &entry);
}

static uintptr_t add_stub(uintptr_t target)
{
    memcpy(returns_stubs + used + RETURNS_SIZE, &target, sizeof target);
    /* An unwinder looks up the byte before a return address. */
    uintptr_t stub = (uintptr_t)returns_stubs + used + 1;
    used += RETURNS_STUB_SIZE;
    return stub;
}

struct request {
    uintptr_t target, stub;
    bool is_wary;
};

static void make_stub(void *context)
{
    struct request *request = context;
    struct probe_shelter shelter;
    probe_lock(&shelter);
    uintptr_t stub = probe_table_get(&returns_known, request->target);
    if (!stub && request->is_wary && may_be_virtual_machine(request->target)) {
        probe_notice("places whose calls were not traced, since their code is generated or has no "
                     "unwind table",
                     NULL);
        stub = RETURNS_NO_STUB;
    } else if (!returns_hold(stub) && !(stub && request->is_wary) && !has_failed && make_room()) {
        stub = add_stub(request->target);
    }
    probe_table_put(&returns_known, request->target, request->stub = stub);
    probe_unlock(&shelter);
}

uintptr_t returns_stub(uintptr_t target, bool is_wary)
{
    struct request request = {target, probe_table_get(&returns_known, target), is_wary};
    if (UNLIKELY(!returns_hold(request.stub)) && !(request.stub && is_wary) && !has_failed &&
        target)
        probe_aside(make_stub, &request);
    return returns_hold(request.stub) ? request.stub : 0;
}
