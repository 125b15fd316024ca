#include "native/patching/survey.h"

#include "native/patching/cursor_x86_64.h"

enum {
    FOLLOWED_MOST = 2000, /* instructions after a load */
};

enum treatment {
    IGNORES,
    CALLS,
    OVERWRITES,
    READS
};

/* When in doubt, it reads. */
static enum treatment treatment_of(const struct cursor *cursor, int number)
{
    const struct instruction *at = &cursor->at;
    if (register_in_opcode(cursor, 0xb8) == number ||
        register_in_opcode(cursor, POP_CODE) == number)
        return OVERWRITES;
    if (!at->modrm_at || at->is_nop)
        return register_in_opcode(cursor, PUSH_CODE) == number ? READS : IGNORES;
    struct operands operands = operands_of(cursor);
    bool is_base = operands.base == number, is_direct = is_base && !operands.is_memory;
    /* Of the rest, only cmov, movq and pinsrq take a pointer as it is. */
    if (at->map)
        return ((at->opcode & 0xf0) == 0x40 || at->opcode == 0x6e || at->opcode == 0x22) &&
                       (operands.base & 7) == (number & 7)
                   ? READS
                   : IGNORES;
    if (is_indirect(cursor) && is_direct)
        return CALLS;
    bool is_reg = operands.reg == number && at->opcode < 0xc0 && (at->opcode & 0xfc) != 0x80;
    if (((at->opcode == LOAD_CODE || at->opcode == 0x8d) && is_reg && !is_base) ||
        (at->opcode == 0x89 && is_direct && !is_reg) || (at->opcode == 0x31 && is_direct && is_reg))
        return OVERWRITES;
    return is_base || is_reg ? READS : IGNORES;
}

/* The paths that a value in a register may take through a function. */
struct paths {
    const struct object *object;
    struct extent function;
    int number;
    struct map seen;
    ARRAY(uint64_t) pending;
    bool is_called;
};

/* False if the value may be put to any use but to be called. */
static bool follow_path(struct paths *paths, uint64_t start)
{
    struct cursor cursor = cursor_over(paths->object, start, paths->function.end);
    while (advance(&cursor) && !(*map_at(&paths->seen, cursor.address))++) {
        enum treatment treatment = treatment_of(&cursor, paths->number);
        enum flow flow = cursor.at.flow;
        bool is_call = flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
        bool is_table =
            flow == FLOW_INDIRECT_JUMP && treatment != CALLS && !cursor.at.distance_size;
        if (treatment == READS || is_table || paths->seen.count > FOLLOWED_MOST ||
            (paths->number == RAX && flow && !is_call && treatment != CALLS))
            return false;
        paths->is_called |= treatment == CALLS;
        if (is_direct_jump(&cursor))
            *ARRAY_ADD(paths->pending) = target_of(&cursor);
        if (treatment == OVERWRITES || (paths->number == RAX && is_call) || flow == FLOW_JUMP ||
            flow == FLOW_INDIRECT_JUMP || flow == FLOW_RETURN || flow == FLOW_TRAP)
            break;
    }
    return true;
}

/* LLVM keeps a function's address in a register to call it again and again. Were it kept or
 * compared too, the program would have to see the real one. */
static bool loads_only_to_call(const struct object *object, struct extent function,
                               const struct cursor *load)
{
    int number = is_opcode(load, LOAD_CODE) ? operands_of(load).reg : -1;
    struct paths paths = {object, function, .number = number};
    bool is_harmless = number == RAX || number == RBX || number == RBP || number >= R12;
    *ARRAY_ADD(paths.pending) = load->address + load->at.size;
    while (is_harmless && paths.pending.count) {
        uint64_t start = paths.pending.items[--paths.pending.count];
        is_harmless =
            start >= function.start && start < function.end ? follow_path(&paths, start) : true;
    }
    map_free(&paths.seen);
    free(paths.pending.items);
    return is_harmless && paths.is_called;
}

static bool is_a_call(const struct object *object, struct extent function,
                      const struct cursor *cursor)
{
    if (cursor->at.modrm_at)
        return is_indirect(cursor) || loads_only_to_call(object, function, cursor);
    return cursor->at.distance_size == 4 &&
           (cursor->at.flow == FLOW_CALL || target_of(cursor) != function.start);
}

static bool has_bit(const struct survey *survey, const uint8_t *bits, uint64_t address)
{
    uint64_t into = address - survey->code.start;
    return into < survey->code.end - survey->code.start && bits[into / 8] >> into % 8 & 1;
}

bool survey_is_reached(const struct survey *survey, uint64_t address)
{
    return has_bit(survey, survey->reached, address);
}

bool survey_is_called(const struct survey *survey, uint64_t address)
{
    return has_bit(survey, survey->called, address);
}

static void survey_function(struct survey *survey, struct extent function, const struct map *sought,
                            struct uses *uses)
{
    for (struct cursor cursor = cursor_over(survey->object, function.start, function.end);
         advance(&cursor);) {
        if (!cursor.at.distance_size)
            continue;
        uint64_t target = target_of(&cursor), into = target - survey->code.start;
        int64_t used = map_get(sought, target);
        if (used)
            *ARRAY_ADD(uses->list) = (struct use){cursor.address, (size_t)used - 1, cursor.at.size,
                                                  is_a_call(survey->object, function, &cursor)};
        if (into < survey->code.end - survey->code.start) {
            survey->reached[into / 8] |= (uint8_t)(1 << into % 8);
            survey->called[into / 8] |= (uint8_t)(!is_direct_jump(&cursor) << into % 8);
        }
    }
}

/* Data may lie between functions, so decoding starts afresh at each. */
static void survey_segment(struct survey *survey, struct extent segment, const struct map *sought,
                           struct uses *uses)
{
    const struct object *object = survey->object;
    size_t next = object_function_from(object, segment.start);
    for (uint64_t start = segment.start, end; start < segment.end; start = end, next++) {
        end = next < object->functions.count ? MIN(object->functions.items[next].start, segment.end)
                                             : segment.end;
        survey_function(survey, (struct extent){start, end}, sought, uses);
    }
}

static int compare_uses(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    return a->used != b->used ? COMPARE(a->used, b->used) : COMPARE(a->address, b->address);
}

void survey_uses(struct survey *survey, const struct map *sought, size_t count, struct uses *uses)
{
    const struct object *object = survey->object;
    *uses = (struct uses){.firsts = xcalloc(count + 1, sizeof *uses->firsts)};
    for (size_t i = 0; i < object->segments.count; i++)
        if (object->segments.items[i].is_code &&
            object->segments.items[i].extent.end <= survey->code.end)
            survey_segment(survey, object->segments.items[i].extent, sought, uses);
    sort_items(uses->list.items, uses->list.count, sizeof *uses->list.items, compare_uses);
    for (size_t i = 0, use = 0; i < count; uses->firsts[++i] = use)
        while (use < uses->list.count && uses->list.items[use].used == i)
            use++;
}

void uses_free(struct uses *uses)
{
    free(uses->list.items);
    free(uses->firsts);
}

static struct extent code_extent(const struct object *object)
{
    const uint64_t farthest = UINT64_C(1) << 30; /* that trampolines could serve */
    struct extent code = {0};
    for (size_t i = 0; i < object->segments.count; i++) {
        struct extent segment = object->segments.items[i].extent;
        uint64_t start = code.end ? code.start : segment.start;
        if (object->segments.items[i].is_code && segment.end - start <= farthest)
            code = (struct extent){start, segment.end};
    }
    return code;
}

void survey_take(struct survey *survey, const struct object *object)
{
    struct extent code = code_extent(object);
    size_t size = (code.end - code.start) / 8 + 1;
    *survey = (struct survey){object, dwarf_getcfi_elf(object->elf), code, xcalloc(size, 1),
                              .called = xcalloc(size, 1)};
    struct map slots = {0};
    for (size_t i = 0; i < object->imports.count; i++)
        *map_at(&slots, object->imports.items[i].slot) = (int64_t)i + 1;
    survey_uses(survey, &slots, object->imports.count, &survey->imports);
    map_free(&slots);
}

void survey_free(struct survey *survey)
{
    dwarf_cfi_end(survey->frames);
    free(survey->reached);
    free(survey->called);
    uses_free(&survey->imports);
}
