/* The stack of a stopped thread, from libdw. */
#include "native/watched.h"

#include "base/map.h"
#include "base/memory.h"
#include "probes/abi/signals.h"

#include <elfutils/libdwfl.h>

struct watched_stack {
    struct pool *pool;
    struct symbols *symbols;
    Dwfl *session;
    struct map known; /* by address: a frame's number, doubled, plus 1 if it has a source file */
    ARRAY(int64_t) found;
    struct map strangers; /* addresses that were in no file, even after another look */
    bool is_outdated;
    size_t most;
    uint32_t left_out; /* the number of SIGNAL_LEFT_OUT, once it has one */
    uint32_t numbers[RAW_SAMPLE_DEPTH];
};

struct watched_stack *watched_stack_new(struct pool *pool, struct symbols *symbols, pid_t pid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    struct watched_stack *stack = xcalloc(1, sizeof *stack);
    stack->pool = pool;
    stack->symbols = symbols;
    if ((stack->session = dwfl_begin(&callbacks)) && !dwfl_linux_proc_report(stack->session, pid) &&
        !dwfl_report_end(stack->session, NULL, NULL))
        dwfl_linux_proc_attach(stack->session, pid, true);
    return stack;
}

void watched_stack_free(struct watched_stack *stack)
{
    dwfl_end(stack->session);
    map_free(&stack->known);
    map_free(&stack->strangers);
    free(stack->found.items);
    free(stack);
}

/* 0 if the address is in no file. */
static int64_t learn(struct watched_stack *stack, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl_addrmodule(stack->session, address);
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    struct stat status;
    Dwarf_Addr bias;
    GElf_Off into;
    GElf_Sym symbol;
    if (!path || stat(path, &status) || !dwfl_module_getelf(module, &bias))
        return 0;
    if (!dwfl_module_addrinfo(module, address, &into, &symbol, NULL, NULL, NULL))
        into = 0;
    struct raw_note note = {NOTE_FRAME, .id = ++stack->pool->control->functions,
                            .extra = (uint32_t)into, .a = address - bias, .b = raw_mtime(&status)};
    struct function_facts facts;
    recorder_note(stack->pool, note, path, NULL);
    symbols_describe(stack->symbols, path, note.b, note.a - into, &facts);
    return (int64_t)note.id * 2 + (facts.file != NULL);
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct watched_stack *stack = context;
    Dwarf_Addr address;
    bool is_exact;
    if (!dwfl_frame_pc(frame, &address, &is_exact))
        return DWARF_CB_ABORT;
    int64_t known = map_get(&stack->known, address -= !is_exact);
    if (!known && !(known = learn(stack, address))) {
        stack->is_outdated = !(*map_at(&stack->strangers, address))++;
        return DWARF_CB_ABORT;
    }
    *map_at(&stack->known, address) = *ARRAY_ADD(stack->found) = known;
    return stack->found.count < stack->most ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static size_t shorten(struct watched_stack *stack, size_t count)
{
    if (!stack->left_out) {
        stack->left_out = ++stack->pool->control->functions;
        recorder_note(stack->pool, (struct raw_note){NOTE_FRAME, .id = stack->left_out},
                      SIGNAL_LEFT_OUT, NULL);
    }
    return signal_shorten_stack(stack->numbers, count, stack->left_out);
}

/* Go may be dynamically linked, and its libraries come after its first system calls. */
static void find_frames(struct watched_stack *stack, pid_t tid)
{
    stack->found.count = 0;
    stack->is_outdated = false;
    dwfl_getthread_frames(stack->session, tid, take_frame, stack);
    if (!stack->is_outdated)
        return;
    dwfl_report_begin(stack->session);
    dwfl_linux_proc_report(stack->session, tid);
    dwfl_report_end(stack->session, NULL, NULL);
    stack->found.count = 0;
    dwfl_getthread_frames(stack->session, tid, take_frame, stack);
}

/* The C library is part of the file, and is told from the program by having no source. */
struct text watched_stack_of(struct watched_stack *stack, pid_t tid, bool is_whole)
{
    stack->found.count = 0;
    stack->most = is_whole ? SIGNAL_MOST_FRAMES : RAW_SAMPLE_DEPTH;
    if (stack->session)
        find_frames(stack, tid);
    size_t first = 0, end = stack->found.count, count = 0;
    while (first < end && !(stack->found.items[first] & 1))
        first++;
    while (first < end && !(stack->found.items[end - 1] & 1))
        end--;
    for (first = first < end && !is_whole ? first : 0; first < end; first++) {
        count = count < RAW_SAMPLE_DEPTH ? count : shorten(stack, count);
        stack->numbers[count++] = (uint32_t)(stack->found.items[first] / 2);
    }
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t inner = stack->numbers[i];
        stack->numbers[i] = stack->numbers[count - 1 - i];
        stack->numbers[count - 1 - i] = inner;
    }
    return (struct text){(const char *)stack->numbers, count * sizeof *stack->numbers};
}
