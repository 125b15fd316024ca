/*
 * Walks a Java thread's stack. A thread that has left Java, for a system call or a wait, has noted
 * its last frame in an anchor; one that is in Java is walked from its registers. The interpreter's
 * frames are linked by the frame pointer. Compiled frames have a fixed size, and a table of the
 * methods, inlined ones too, at each call. A stub of the JVM's is at the bottom, with the anchor of
 * whatever Java called the JVM before. A walk is believed only if each return address is in such a
 * table and it gets to the bottom.
 */
#include "attach/languages/java/hotspot.h"

#include "base/units.h"

enum {
    /* From the frame pointer. */
    RETURN_ADDRESS = 8,
    CALLER_STACK = -8,
    METHOD = -24,
    ENTRY_WRAPPER = -48,
    BYTECODE = -64,
    REGISTER_BYTECODE = 13,
    IN_JAVA = 8,
    FREE_SEGMENT = 0xff,
    MOST_HEAPS = 8,
    MOST_INLINED = 256,
    MOST_STEPS = 1 << 16,
    LEARNT_LASTS_NS = 2000000000
};

struct position {
    uint64_t pc, sp, fp;
    uint64_t bytecode; /* of the innermost frame, if it is in a register */
    bool is_exact;     /* the pc is anywhere, not just after a call */
};

enum step {
    STEP_ON,
    STEP_BOTTOM,
    STEP_LOST
};

static uint64_t blob_in_heap(struct hotspot *vm, uint64_t heap, uint64_t pc)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t low = hotspot_word(vm, heap + layout->code.memory + layout->code.low);
    if (pc < low || pc >= hotspot_word(vm, heap + layout->code.memory + layout->code.high))
        return 0;
    /* A byte for each segment says how far back to go towards the first of its block. */
    uint64_t map = hotspot_word(vm, heap + layout->code.segments + layout->code.low);
    uint32_t shift = hotspot_int(vm, heap + layout->code.segment_shift) % 32;
    uint64_t segment = (pc - low) >> shift;
    for (uint64_t back; (back = peek_number(&vm->memory, map + segment, 1)); segment -= back)
        if (back == FREE_SEGMENT || back > segment)
            return 0;
    return low + (segment << shift) + layout->code.block_size;
}

static uint64_t blob_at(struct hotspot *vm, uint64_t pc)
{
    uint64_t heaps = hotspot_word(vm, vm->layout.code.heaps), blob = 0;
    for (uint32_t i = 0; !blob && i < hotspot_int(vm, heaps) && i < MOST_HEAPS; i++)
        blob =
            blob_in_heap(vm, hotspot_word(vm, hotspot_word(vm, heaps + 8) + 8 * (uint64_t)i), pc);
    return blob;
}

static struct text name_of_blob(struct hotspot *vm, uint64_t blob)
{
    return peek_string(&vm->memory, hotspot_word(vm, blob + vm->layout.blob.name));
}

/* Where the parts of a compiled method are. From 23 they move out of it, one after another. */
struct parts {
    uint64_t code, places, places_end, scopes, metadata;
};

static struct parts parts_of(struct hotspot *vm, uint64_t blob)
{
    const struct hotspot_layout *layout = &vm->layout;
    bool is_split = layout->blob.immutable != ABSENT;
    uint64_t base = is_split ? hotspot_word(vm, blob + layout->blob.immutable) : blob;
    struct parts parts = {.places = base + hotspot_int(vm, blob + layout->blob.places),
                          .places_end = base + hotspot_int(vm, blob + layout->blob.places_end)};
    if (!is_split) {
        parts.code = hotspot_word(vm, blob + layout->blob.code);
        parts.scopes = hotspot_word(vm, blob + layout->blob.scopes);
        parts.metadata = blob + hotspot_int(vm, blob + layout->blob.metadata);
        return parts;
    }
    parts.code = blob + hotspot_int(vm, blob + layout->blob.code_offset);
    parts.scopes = parts.places_end;
    parts.metadata = layout->blob.mutable == ABSENT
                         ? blob + hotspot_int(vm, blob + layout->blob.data_offset) +
                               hotspot_short(vm, blob + layout->blob.metadata)
                         : hotspot_word(vm, blob + layout->blob.mutable) +
                               hotspot_int(vm, blob + layout->blob.relocations_size);
    return parts;
}

/* A place is an offset in the code, and that of its innermost scope. It stands for the code that
 * leads up to it. Gives 0 if there is none. */
static uint32_t scope_at(struct hotspot *vm, const struct parts *parts, uint64_t pc, bool is_exact)
{
    uint64_t size = vm->layout.blob.place_size, count = (parts->places_end - parts->places) / size;
    int64_t offset = (int64_t)(pc - parts->code) + is_exact;
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)hotspot_int(vm, parts->places + middle * size) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t place = parts->places + low * size;
    return low < count && (is_exact || hotspot_int(vm, place) == offset)
               ? hotspot_int(vm, place + 4)
               : 0;
}

static bool add_inlined(struct hotspot *vm, uint64_t address, uint32_t index)
{
    const struct java_method *method = hotspot_method(vm, address);
    if (method && method->name)
        *ARRAY_ADD(vm->inlined) = hotspot_frame(vm, method, index);
    return method;
}

/* A scope is the offset of its caller's, its method's number, and its bytecode's index plus one. */
static bool add_scopes(struct hotspot *vm, const struct parts *parts, uint32_t scope)
{
    for (int depth = 0; scope; depth++) {
        uint64_t at = parts->scopes + scope;
        scope = hotspot_take(vm, &at);
        uint64_t method =
            hotspot_word(vm, parts->metadata + 8 * (uint64_t)hotspot_take(vm, &at) - 8);
        uint32_t index = hotspot_take(vm, &at);
        if (depth == MOST_INLINED || !add_inlined(vm, method, index ? index - 1 : 0))
            return false;
    }
    return true;
}

static bool read_site(struct hotspot *vm, struct java_site *site, uint64_t pc, bool is_exact)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct text kind = name_of_blob(vm, site->blob);
    bool is_native = text_equal(kind, TEXT("native nmethod")), is_well = true;
    site->frame_size = 8 * hotspot_int(vm, site->blob + layout->blob.frame_size);
    site->id = hotspot_int(vm, site->blob + layout->blob.id);
    site->first = vm->inlined.count;
    if (is_native || text_equal(kind, TEXT("nmethod"))) {
        struct parts parts = parts_of(vm, site->blob);
        uint32_t scope = is_native ? 0 : scope_at(vm, &parts, pc, is_exact);
        uint64_t method = hotspot_word(vm, site->blob + layout->blob.method);
        is_well = scope ? add_scopes(vm, &parts, scope)
                        : (is_native || is_exact) && add_inlined(vm, method, 0);
        /* Past its last place, only the method is known. */
        if (is_well && !scope && vm->inlined.count > site->first)
            ARRAY_LAST(vm->inlined)->at_line = 0;
    }
    site->count = vm->inlined.count - site->first;
    return is_well;
}

static const struct java_site *site_at(struct hotspot *vm, uint64_t pc, bool is_exact)
{
    uint64_t key = pc << 1 | is_exact;
    int64_t number = map_get(&vm->site_numbers, key);
    const struct java_site *known = number ? &vm->sites.items[number - 1] : NULL;
    if (known && hotspot_int(vm, known->blob + vm->layout.blob.id) == known->id)
        return known;
    struct java_site site = {.blob = blob_at(vm, pc)};
    if (!site.blob || !read_site(vm, &site, pc, is_exact))
        return NULL;
    *ARRAY_ADD(vm->sites) = site;
    *map_at(&vm->site_numbers, key) = (int64_t)vm->sites.count;
    return ARRAY_LAST(vm->sites);
}

static void add_site(struct hotspot *vm, const struct java_site *site)
{
    for (size_t i = 0; i < site->count; i++)
        *ARRAY_ADD(vm->frames) = vm->inlined.items[site->first + i];
}

static struct position caller_below(struct hotspot *vm, uint64_t sp)
{
    return (struct position){hotspot_word(vm, sp - 8), sp, .fp = hotspot_word(vm, sp - 16)};
}

static enum step step_compiled(struct hotspot *vm, struct position *at)
{
    const struct java_site *site = site_at(vm, at->pc, at->is_exact);
    if (!site) { /* a frame that is to be deoptimized returns to a handler, and keeps its own pc */
        uint64_t blob = blob_at(vm, at->pc);
        uint64_t original =
            hotspot_word(vm, at->sp + hotspot_int(vm, blob + vm->layout.blob.original_pc));
        site = blob && blob_at(vm, original) == blob ? site_at(vm, original, false) : NULL;
    }
    if (!site || (int32_t)site->frame_size <= 0)
        return STEP_LOST;
    add_site(vm, site);
    *at = caller_below(vm, at->sp + site->frame_size);
    return STEP_ON;
}

static enum step step_interpreted(struct hotspot *vm, struct position *at)
{
    const struct java_method *method =
        at->fp >= at->sp ? hotspot_method(vm, hotspot_word(vm, at->fp + METHOD)) : NULL;
    if (!method)
        return STEP_LOST;
    uint64_t index = at->bytecode - method->code;
    index = index < method->code_size ? index : hotspot_word(vm, at->fp + BYTECODE) - method->code;
    if (method->code_size && index >= method->code_size)
        return STEP_LOST;
    if (method->name)
        *ARRAY_ADD(vm->frames) = hotspot_frame(vm, method, (uint32_t)index);
    *at =
        (struct position){hotspot_word(vm, at->fp + RETURN_ADDRESS),
                          hotspot_word(vm, at->fp + CALLER_STACK), .fp = hotspot_word(vm, at->fp)};
    return STEP_ON;
}

/* An anchor is a stack pointer, a pc that may be left on the stack, and a frame pointer. */
static struct position position_in_anchor(struct hotspot *vm, uint64_t anchor)
{
    struct position at = {hotspot_word(vm, anchor + 8), hotspot_word(vm, anchor),
                          .fp = hotspot_word(vm, anchor + 16)};
    at.pc = at.pc ? at.pc : hotspot_word(vm, at.sp - 8);
    return at;
}

static bool is_interpreter(struct hotspot *vm, uint64_t pc)
{
    uint64_t queue = hotspot_word(vm, vm->layout.code.interpreter);
    return pc - hotspot_word(vm, queue + vm->layout.code.stubs) <
           hotspot_int(vm, queue + vm->layout.code.stubs_size);
}

static enum step step(struct hotspot *vm, struct position *at)
{
    if (at->pc != hotspot_word(vm, vm->layout.code.entry_return))
        return is_interpreter(vm, at->pc) ? step_interpreted(vm, at) : step_compiled(vm, at);
    uint64_t wrapper = hotspot_word(vm, at->fp + ENTRY_WRAPPER);
    if (wrapper <= at->fp)
        return STEP_LOST;
    *at = position_in_anchor(vm, wrapper + vm->layout.code.entry_anchor);
    return at->sp ? STEP_ON : STEP_BOTTOM;
}

static enum java_walk walk_from(struct hotspot *vm, struct position at)
{
    enum step last = STEP_ON;
    for (int steps = 0; last == STEP_ON; steps++) {
        if (steps == MOST_STEPS)
            return JAVA_WALK_CUT;
        uint64_t sp = at.sp;
        last = step(vm, &at);
        last = last == STEP_ON && at.sp <= sp ? STEP_LOST : last;
    }
    if (last == STEP_BOTTOM)
        return JAVA_WALK_WHOLE;
    /* A virtual thread's outer frames stay on the heap until it returns to them. */
    return text_find(name_of_blob(vm, blob_at(vm, at.pc)), TEXT("ontinuation")) ? JAVA_WALK_CUT
                                                                                : JAVA_WALK_TORN;
}

/* In a prologue, an epilogue or a stub the frame is not as its method declares. The return address
 * is then at the top of the stack, or above the saved frame pointer. */
static enum java_walk walk_from_registers(struct hotspot *vm, const struct registers *registers)
{
    uint64_t pc = registers->value[REGISTER_PC], sp = registers->value[REGISTER_SP],
             fp = registers->value[REGISTER_FP];
    struct position own = {pc, sp, fp, registers->value[REGISTER_BYTECODE], true};
    if (is_interpreter(vm, pc))
        return walk_from(vm, own);
    const struct java_site *found = site_at(vm, pc, true);
    if (!found)
        return JAVA_WALK_TORN;
    struct java_site site = *found;
    struct position callers[] = {{hotspot_word(vm, sp), sp + 8, .fp = fp},
                                 caller_below(vm, sp + 16),
                                 caller_below(vm, fp + 16)};
    enum java_walk walk = walk_from(vm, own);
    for (size_t i = 0; walk == JAVA_WALK_TORN && i < COUNT_OF(callers) - !!site.count; i++) {
        vm->frames.count = 0;
        if (site.count) {
            *ARRAY_ADD(vm->frames) = vm->inlined.items[site.first + site.count - 1];
            vm->frames.items->at_line = 0;
        }
        walk = callers[i].sp > sp ? walk_from(vm, callers[i]) : JAVA_WALK_TORN;
    }
    return walk;
}

static void forget_if_old(struct hotspot *vm)
{
    if (monotonic_now() - vm->learnt < LEARNT_LASTS_NS)
        return;
    vm->learnt = monotonic_now();
    vm->methods.count = vm->lines.count = vm->sites.count = vm->inlined.count = 0;
    map_clear(&vm->method_numbers);
    map_clear(&vm->site_numbers);
    map_clear(&vm->field_offsets);
}

enum java_walk hotspot_walk(struct hotspot *vm, uint64_t thread, const struct registers *generated)
{
    forget_if_old(vm);
    vm->frames.count = 0;
    struct position anchored = position_in_anchor(vm, thread + vm->layout.thread.anchor);
    bool is_in_java = hotspot_int(vm, thread + vm->layout.thread.state) == IN_JAVA;
    if (!is_in_java) {
        enum java_walk walk = anchored.sp ? walk_from(vm, anchored) : JAVA_WALK_WHOLE;
        return walk == JAVA_WALK_TORN && vm->frames.count ? JAVA_WALK_CUT : walk;
    }
    if (anchored.sp && walk_from(vm, anchored) == JAVA_WALK_WHOLE)
        return JAVA_WALK_WHOLE;
    vm->frames.count = 0;
    return generated->known ? walk_from_registers(vm, generated) : JAVA_WALK_TORN;
}
