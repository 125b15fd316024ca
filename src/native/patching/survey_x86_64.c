#include "native/patching/survey.h"

#include "base/map.h"

#include <dwarf.h>

enum {
    /* Registers as instructions number them. */
    RAX = 0,
    RBX = 3,
    RSP = 4,
    RBP = 5,
    R12 = 12,
    /* And as DWARF does. */
    FRAME_RBP = 6,
    FRAME_RSP = 7,

    LOAD_CODE = 0x8b,
    FOLLOWED_MOST = 4096, /* instructions after a load, or entries of a table */
};

struct cursor {
    uint64_t address, end;
    const uint8_t *code;
    struct instruction at;
};

static struct cursor cursor_over(const struct object *object, uint64_t start, uint64_t end)
{
    size_t room;
    const uint8_t *code = object_bytes(object, start, &room);
    return (struct cursor){start, start + MIN(end - start, room), code, {0}};
}

/* A byte that starts no instruction counts as a trap. */
static bool advance(struct cursor *cursor)
{
    if (cursor->address + cursor->at.size >= cursor->end)
        return false;
    cursor->address += cursor->at.size;
    cursor->code += cursor->at.size;
    if (!instruction_decode(cursor->code, cursor->end - cursor->address, &cursor->at))
        cursor->at = (struct instruction){.size = 1, .flow = FLOW_TRAP, .opcode = 0xf4};
    return true;
}

static uint64_t target_of(const struct cursor *cursor)
{
    return instruction_target(&cursor->at, cursor->code, cursor->address);
}

static bool is_opcode(const struct cursor *cursor, uint8_t opcode)
{
    return !cursor->at.map && cursor->at.opcode == opcode;
}

static bool is_direct_jump(const struct cursor *cursor)
{
    return cursor->at.flow >= FLOW_JUMP && cursor->at.flow <= FLOW_LOOP;
}

static bool is_indirect(const struct cursor *cursor)
{
    return cursor->at.flow == FLOW_INDIRECT_CALL || cursor->at.flow == FLOW_INDIRECT_JUMP;
}

/* What a ModRM byte names. */
struct operands {
    int reg, base; /* the second is -1 for memory with none */
    bool is_memory, has_index;
    int64_t offset;
};

static struct operands operands_of(const struct cursor *cursor)
{
    const uint8_t *modrm = cursor->code + cursor->at.modrm_at;
    int rex = cursor->at.rex, mode = *modrm >> 6, has_sib = mode != 3 && (*modrm & 7) == 4;
    int base = modrm[has_sib] & 7;
    int32_t wide = 0;
    if (mode == 2 || (!mode && base == 5))
        memcpy(&wide, modrm + 1 + has_sib, sizeof wide);
    return (struct operands){(*modrm >> 3 & 7) | (rex & 4) << 1,
                             !mode && base == 5 ? -1 : base | (rex & 1) << 3, mode != 3,
                             has_sib && ((modrm[1] >> 3 & 7) != 4 || rex & 2),
                             mode == 1 ? (int8_t)modrm[1 + has_sib] : wide};
}

/* The register of a push, a pop or a move of a constant; or -1. */
static int register_in_opcode(const struct cursor *cursor, uint8_t first_opcode)
{
    bool matches = !cursor->at.map && (cursor->at.opcode & 0xf8) == first_opcode;
    return matches ? (cursor->at.opcode & 7) | (cursor->at.rex & 1) << 3 : -1;
}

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
    if (register_in_opcode(cursor, 0xb8) == number)
        return OVERWRITES;
    if (!at->modrm_at || at->is_nop)
        return register_in_opcode(cursor, 0x50) == number ? READS : IGNORES;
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

/* LLVM keeps a function's address in a register to call it again and again. Were it kept or
 * compared too, the program would have to see the real one. */
static bool loads_only_to_call(struct cursor cursor)
{
    int number = is_opcode(&cursor, LOAD_CODE) ? operands_of(&cursor).reg : -1;
    bool is_called = false;
    if (number != RAX && number != RBX && number != RBP && number < R12)
        return false;
    for (int i = 0; advance(&cursor); i++) {
        enum treatment treatment = treatment_of(&cursor, number);
        if (treatment == READS || i == FOLLOWED_MOST)
            return false;
        is_called |= treatment == CALLS;
        if (treatment == OVERWRITES || (number == RAX && cursor.at.flow))
            break;
    }
    return is_called;
}

static bool has_bit(const struct survey *survey, const uint8_t *bits, uint64_t address)
{
    uint64_t into = address - survey->code.start;
    return into < survey->code.end - survey->code.start && bits[into / 8] >> into % 8 & 1;
}

static void survey_stretch(struct survey *survey, const struct map *slots, struct cursor cursor)
{
    while (advance(&cursor)) {
        if (!cursor.at.distance_size)
            continue;
        uint64_t target = target_of(&cursor), into = target - survey->code.start;
        int64_t import = cursor.at.modrm_at ? map_get(slots, target) : 0;
        if (import)
            *ARRAY_ADD(survey->uses) =
                (struct import_use){cursor.address, (size_t)import - 1, cursor.at.size,
                                    is_indirect(&cursor) || loads_only_to_call(cursor)};
        if (into < survey->code.end - survey->code.start) {
            survey->reached[into / 8] |= (uint8_t)(1 << into % 8);
            survey->called[into / 8] |= (uint8_t)(!is_direct_jump(&cursor) << into % 8);
        }
    }
}

/* Data may lie between functions, so decoding starts afresh at each. */
static void survey_segment(struct survey *survey, const struct map *slots, struct extent segment)
{
    const struct object *object = survey->object;
    size_t next = object_function_from(object, segment.start);
    for (uint64_t start = segment.start, end; start < segment.end; start = end) {
        end = next < object->functions.count ? MIN(object->functions.items[next].start, segment.end)
                                             : segment.end;
        survey_stretch(survey, slots, cursor_over(object, start, end));
        next++;
    }
}

static int compare_uses(const void *left, const void *right)
{
    const struct import_use *a = left, *b = right;
    return a->import != b->import ? COMPARE(a->import, b->import) : COMPARE(a->address, b->address);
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
    for (size_t i = 0; i < object->segments.count; i++)
        if (object->segments.items[i].is_code && object->segments.items[i].extent.end <= code.end)
            survey_segment(survey, &slots, object->segments.items[i].extent);
    map_free(&slots);
    sort_items(survey->uses.items, survey->uses.count, sizeof *survey->uses.items, compare_uses);
    survey->first_uses = xcalloc(object->imports.count + 1, sizeof *survey->first_uses);
    for (size_t i = 0, use = 0; i < object->imports.count; survey->first_uses[++i] = use)
        while (use < survey->uses.count && survey->uses.items[use].import == i)
            use++;
}

void survey_free(struct survey *survey)
{
    dwarf_cfi_end(survey->frames);
    free(survey->reached);
    free(survey->called);
    free(survey->uses.items);
    free(survey->first_uses);
}

/* Where the return address is, up to `end`. */
struct return_slot {
    int base; /* RSP, RBP, or -1 if it is not known */
    int64_t offset;
    uint64_t end;
};

static struct return_slot return_slot_at(const struct survey *survey, uint64_t address)
{
    struct return_slot slot = {-1, 0, UINT64_MAX};
    Dwarf_Frame *frame;
    Dwarf_Op *base, own[3], *saved;
    size_t count, saved_count;
    bool is_signal;
    if (dwarf_cfi_addrframe(survey->frames, address, &frame))
        return slot;
    int column = dwarf_frame_info(frame, NULL, &slot.end, &is_signal);
    if (!is_signal && !dwarf_frame_register(frame, column, own, &saved, &saved_count) &&
        saved_count && !dwarf_frame_cfa(frame, &base, &count) && count == 1 &&
        base->atom == DW_OP_bregx) {
        slot.base = base->number == FRAME_RSP ? RSP : base->number == FRAME_RBP ? RBP : -1;
        slot.offset = (int64_t)(base->number2 - 8);
    }
    free(frame);
    return slot;
}

static bool is_entered_by_call(const struct survey *survey, uint64_t start)
{
    struct return_slot slot = return_slot_at(survey, start);
    return slot.base == RSP && !slot.offset;
}

/* The cold part of a function that has no frame starts as a function does, but only jumps lead
 * there. The procedure linkage table starts with a jump through memory. */
bool survey_is_function(const struct survey *survey, uint64_t start)
{
    struct cursor cursor =
        cursor_over(survey->object, start, start + 2 * (uint64_t)INSTRUCTION_MOST);
    while (advance(&cursor) && cursor.at.map == 1 && cursor.at.opcode == 0x1e)
        continue;
    return is_entered_by_call(survey, start) &&
           !(cursor.at.flow == FLOW_INDIRECT_JUMP && cursor.at.distance_size) &&
           (has_bit(survey, survey->called, start) || !has_bit(survey, survey->reached, start));
}

/* It would find the probe's there; see probes/unwind/stubs.h. */
static bool reads_return_address(const struct survey *survey, const struct cursor *cursor,
                                 struct return_slot *slot)
{
    struct operands operands = {.base = RSP, .is_memory = register_in_opcode(cursor, 0x58) >= 0};
    if (is_opcode(cursor, LOAD_CODE) || (is_opcode(cursor, 0xff) && !cursor->at.flow))
        operands = operands_of(cursor);
    if (!operands.is_memory || operands.has_index || operands.offset < 0 ||
        (operands.base != RSP && operands.base != RBP))
        return false;
    if (cursor->address >= slot->end)
        *slot = return_slot_at(survey, cursor->address);
    return operands.base == slot->base && operands.offset == slot->offset;
}

/* A table of jumps holds addresses, or distances from its own start. Where it ends is not known,
 * so it is taken to go on for as long as it leads into code. */
static bool table_leads_into(const struct survey *survey, uint64_t table, size_t width,
                             struct extent patched)
{
    size_t room;
    const uint8_t *bytes = object_bytes(survey->object, table, &room);
    for (size_t i = 0; i < MIN(room / width, FOLLOWED_MOST); i++) {
        uint64_t target = 0;
        memcpy(&target, bytes + i * width, width);
        target = width == sizeof target ? target : table + (uint64_t)(int32_t)target;
        if (target < survey->code.start || target >= survey->code.end)
            return false;
        if (target > patched.start && target < patched.end)
            return true;
    }
    return false;
}

static bool has_table_into(const struct survey *survey, struct extent function,
                           struct extent patched)
{
    for (struct cursor cursor = cursor_over(survey->object, function.start, function.end);
         advance(&cursor);) {
        if (!cursor.at.modrm_at || cursor.at.map)
            continue;
        struct operands operands = operands_of(&cursor);
        uint64_t table = cursor.at.distance_size ? target_of(&cursor) : (uint64_t)operands.offset;
        if (operands.base < 0 && (table_leads_into(survey, table, 4, patched) ||
                                  table_leads_into(survey, table, 8, patched)))
            return true;
    }
    return false;
}

static enum refusal judge_body(const struct survey *survey, struct extent function, uint64_t place)
{
    struct extent patched = {place, place + JUMP_SIZE};
    struct return_slot slot = {0};
    bool may_have_table = false;
    for (uint64_t at = place + 1; at < patched.end; at++)
        if (has_bit(survey, survey->reached, at))
            return REFUSAL_JUMPED_INTO;
    for (struct cursor cursor = cursor_over(survey->object, function.start, function.end);
         advance(&cursor);) {
        /* Each turn of such a loop would count as a call. */
        if (is_direct_jump(&cursor) &&
            target_of(&cursor) - function.start <= place - function.start)
            return REFUSAL_JUMPED_INTO;
        if (reads_return_address(survey, &cursor, &slot))
            return REFUSAL_SEES_CALLER;
        may_have_table |= cursor.at.flow == FLOW_INDIRECT_JUMP;
    }
    return may_have_table && has_table_into(survey, function, patched) ? REFUSAL_JUMPED_INTO
                                                                       : REFUSAL_NONE;
}

/* The jump may spill into the padding between `function` and `next`. */
static enum refusal judge_displaced(const struct survey *survey, struct extent function,
                                    uint64_t next, struct planned_patch *patch)
{
    struct cursor cursor = cursor_over(survey->object, patch->address, next);
    uint64_t end = patch->address + JUMP_SIZE;
    if (cursor.end < end)
        return REFUSAL_SHORT;
    memcpy(patch->expected, cursor.code, JUMP_SIZE);
    while (advance(&cursor) && cursor.address < end) {
        uint8_t moved[INSTRUCTION_MOVED_MOST];
        if (cursor.address >= function.end) {
            if (!cursor.at.is_nop && !is_opcode(&cursor, 0xcc))
                return REFUSAL_SHORT;
            continue;
        }
        patch->size += cursor.at.size;
        bool returns_inside = cursor.at.flow == FLOW_INDIRECT_CALL && patch->size < JUMP_SIZE;
        if (cursor.at.flow == FLOW_TRAP || returns_inside ||
            !instruction_move(&cursor.at, cursor.code, cursor.address, moved, cursor.address))
            return REFUSAL_UNMOVABLE;
    }
    return patch->size ? REFUSAL_NONE : REFUSAL_SHORT;
}

enum refusal survey_entry(const struct survey *survey, uint64_t start, struct planned_patch *patch)
{
    static const uint8_t branch_mark[] = {0xf3, 0x0f, 0x1e, 0xfa}; /* endbr64 */
    const struct object *object = survey->object;
    size_t index = object_function_from(object, start), room;
    const uint8_t *code = object_bytes(object, start, &room);
    if (index == object->functions.count || object->functions.items[index].start != start ||
        start < survey->code.start || start >= survey->code.end ||
        !is_entered_by_call(survey, start))
        return REFUSAL_NO_UNWINDING;
    struct extent function = object->functions.items[index];
    uint64_t next = index + 1 < object->functions.count ? object->functions.items[index + 1].start
                                                        : survey->code.end;
    bool is_marked = MIN(room, function.end - start) > sizeof branch_mark &&
                     !memcmp(code, branch_mark, sizeof branch_mark);
    *patch =
        (struct planned_patch){start + (is_marked ? sizeof branch_mark : 0), .kind = PATCH_ENTRY};
    enum refusal refusal = judge_displaced(survey, function, next, patch);
    return refusal ? refusal : judge_body(survey, function, patch->address);
}
