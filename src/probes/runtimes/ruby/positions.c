/* The line that a call stands at. A block has no call of its own, so its line is that of the
 * call that it runs under, if the two are in one file. */
#include "probes/runtimes/ruby/ruby.h"
#include "probes/runtimes/shared/line_cache.h"

enum {
    UNTRACED_MOST = 200 /* frames above a traced one */
};

static __attribute__((noinline)) uint32_t find_line(const struct rb_frame *frame, uint64_t file,
                                                    uint64_t key)
{
    char path[PATH_SIZE];
    if (ruby.rb_during_gc())
        return LINE_NONE;
    bool is_in_file = probe_hash(0, path_of(frame->iseq, path)) == file;
    /* A frame has the address of its next instruction. */
    size_t offset = (size_t)(frame->pc - frame->iseq->body->instructions);
    return line_cache_put(key,
                          is_in_file ? ruby.rb_iseq_line_no(frame->iseq, offset - !!offset) : 0);
}

uint32_t ruby_position(const struct probe_thread *thread, const struct rb_frame *frame)
{
    const struct probe_frame *top = thread->stack.top;
    if (!top->state || !top->code || !ruby.rb_iseq_line_no)
        return 0;
    const struct rb_context *context = ruby_fiber->context;
    uintptr_t end = (uintptr_t)(context->stack + context->stack_size);
    uint64_t age = ruby_age() + top->code;
    end = top->key < end ? top->key + 1 : end;
    for (int passed = 0; (uintptr_t)frame < end && passed < UNTRACED_MOST;
         passed++, frame = frame_caller(frame)) {
        if (!frame->pc || !is_internal((rb_value)frame->iseq, INTERNAL_ISEQ))
            continue;
        uint64_t key = line_cache_key((uintptr_t)frame->pc, age);
        uint32_t at = line_cached(key);
        if ((at = LIKELY(at) ? at : find_line(frame, top->code, key)) != LINE_NONE)
            return at;
    }
    return 0;
}

/* The thread may not hold the interpreter's lock, but no other changes its frames. */
static uint32_t locate(const struct probe_thread *thread)
{
    const struct fiber *fiber = ruby_fiber;
    return fiber && fiber->runner == thread && fiber->context && !ruby_has_ended &&
                   thread->stack.top->place <= true
               ? ruby_position(thread, fiber->context->frame)
               : 0;
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct locator locator = {.locate = locate};
    locator_add(&locator);
}
