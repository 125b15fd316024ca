/* The line that a call stands at. As a method is compiled, the lines of its instructions are kept.
 * Managed code keeps a chain of frame pointers, so a call's line is that of the first return
 * address on the chain that lies in its method. That needs nothing of the runtime, at any moment.
 */
#include "probes/runtimes/dotnet/dotnet.h"

#include "probes/unwind/memory.h"
#include "probes/unwind/unwind.h"

#include <stdlib.h>

enum {
    VERSIONS_MOST = 16,
    UNTRACED_MOST = 100, /* frames above a traced one */
    FRAMELESS_WORDS = 64,
    IL_PROLOG = -2,
};

/* COR_DEBUG_IL_TO_NATIVE_MAP, with a line in place of the offset in the IL once it is kept. */
struct stretch {
    int32_t source;
    uint32_t start, end;
};

struct compiled {
    struct compiled *next;
    uintptr_t start, size;
    uint32_t count;
    struct stretch stretches[];
};

static int compare_starts(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Code that comes from no statement belongs to the one before it, as in a stack trace. */
static void find_lines(const struct method *method, struct compiled *code)
{
    qsort(code->stretches, code->count, sizeof *code->stretches, compare_starts);
    int32_t line = 0;
    for (struct stretch *at = code->stretches; at < code->stretches + code->count; at++) {
        if (at->source >= 0)
            line = (int32_t)find_line(method->facts.module, method->facts.token,
                                      (uint32_t)at->source, method->file);
        at->source = at->source == IL_PROLOG ? 0 : line;
    }
}

static void add_version(struct method *method, uintptr_t start)
{
    uintptr_t range[2];
    uint32_t count = 0, parts = 0;
    if (!COM(clr, INFO_GET_CODE_INFO4, start, 1, &parts, range) || !parts ||
        !COM(clr, INFO_GET_IL_TO_NATIVE_MAPPING3, start, 0, &count, NULL))
        return;
    struct compiled *code = probe_keep(sizeof *code + count * sizeof *code->stretches);
    if (!code ||
        !COM(clr, INFO_GET_IL_TO_NATIVE_MAPPING3, start, count, &code->count, code->stretches))
        return;
    code->start = range[0];
    code->size = range[1];
    code->count = code->count < count ? code->count : count;
    find_lines(method, code);
    code->next = method->compiled;
    while (!atomic_compare_exchange_weak(&method->compiled, &code->next, code))
        continue;
}

static const struct compiled *version_at(const struct method *method, uintptr_t instruction)
{
    const struct compiled *code = method->compiled;
    while (code && instruction - code->start >= code->size)
        code = code->next;
    return code;
}

void positions_learn(struct method *method)
{
    uintptr_t starts[VERSIONS_MOST];
    uint32_t count = 0;
    if (!method->file || method->role == ROLE_START ||
        !COM(clr, INFO_GET_NATIVE_CODE_STARTS, method->id, (uintptr_t)0, VERSIONS_MOST, &count,
             starts))
        return;
    for (uint32_t i = 0; i < count && i < VERSIONS_MOST; i++)
        if (starts[i] && !version_at(method, starts[i]))
            add_version(method, starts[i]);
}

/* 0 if the instruction is not in the method's body. */
static uint32_t position_in(const struct method *method, uintptr_t instruction)
{
    const struct compiled *code = version_at(method, instruction);
    if (!code)
        return 0;
    uint32_t low = 0, high = code->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (code->stretches[middle].start <= instruction - code->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? raw_at_line(code->stretches[low - 1].source) : 0;
}

uint32_t position_sampled(struct method *method, uintptr_t instruction)
{
    if (!version_at(method, instruction))
        positions_learn(method);
    return position_in(method, instruction);
}

/* That of the innermost call, if it is shown and its lines are known. */
static const struct method *running_method(const struct probe_thread *thread)
{
    const struct probe_frame *top = thread->stack.top;
    const struct method *method = (const struct method *)top->code;
    bool is_managed = !top->place && top->key >= RAW_PAGE && top->code != top->key;
    return top->state && is_managed && method && method->compiled ? method : NULL;
}

/* A callee with no frame pointer leaves its return address off the chain. */
static uint32_t position_among(const struct method *method, const uintptr_t *word, uintptr_t end)
{
    uint32_t at = 0;
    for (int count = 0; !at && count < FRAMELESS_WORDS && (uintptr_t)word < end &&
                        memory_is_stack((uintptr_t)word, sizeof *word);
         count++)
        at = position_in(method, *word++ - 1);
    return at;
}

/* `own` is the frame pointer of the method's call. */
static uint32_t position_on_chain(const struct method *method, uintptr_t frame, uintptr_t own)
{
    if (UNLIKELY(frame < known_stack.low || !known_stack.high))
        memory_extend_stack(frame);
    for (int passed = 0;
         passed < UNTRACED_MOST && frame < own && memory_is_stack(frame, 2 * sizeof frame);
         passed++) {
        const uintptr_t *link = (const uintptr_t *)frame;
        uint32_t at = position_in(method, link[1] - 1);
        if (at || link[0] <= frame)
            return at;
        if ((frame = link[0]) == own)
            return position_among(method, link + 2, own);
    }
    return 0;
}

uint32_t position_calling(const struct probe_thread *thread, const struct site *site)
{
    const struct method *method = running_method(thread);
    return method && site->frame ? position_on_chain(method, site->frame, thread->stack.top->site)
                                 : 0;
}

static uint32_t locate(const struct probe_thread *thread)
{
    const struct method *method = clr ? running_method(thread) : NULL;
    uintptr_t instruction, frame;
    if (!method || !unwind_to_generated(&instruction, &frame))
        return 0;
    uint32_t at = position_in(method, instruction);
    return at ? at : position_on_chain(method, frame, thread->stack.top->site);
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct locator locator = {.locate = locate};
    locator_add(&locator);
}
