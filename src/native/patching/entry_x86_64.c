#include "native/patching/entry.h"

#include "native/patching/cursor_x86_64.h"

#include <dwarf.h>

enum {
    /* Registers as DWARF numbers them. */
    FRAME_RBP = 6,
    FRAME_RSP = 7,

    TABLE_MOST = 4096, /* entries in a table of jumps */
};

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
bool entry_is_function(const struct survey *survey, uint64_t start)
{
    struct cursor cursor =
        cursor_over(survey->object, start, start + 2 * (uint64_t)INSTRUCTION_MOST);
    while (advance(&cursor) && cursor.at.map == 1 && cursor.at.opcode == 0x1e)
        continue;
    return is_entered_by_call(survey, start) &&
           !(cursor.at.flow == FLOW_INDIRECT_JUMP && cursor.at.distance_size) &&
           (survey_is_called(survey, start) || !survey_is_reached(survey, start));
}

/* It would find the probe's there; see probes/unwind/stubs.h. */
static bool reads_return_address(const struct survey *survey, const struct cursor *cursor,
                                 struct return_slot *slot)
{
    struct operands operands = {.base = RSP,
                                .is_memory = register_in_opcode(cursor, POP_CODE) >= 0};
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
    for (size_t i = 0; i < MIN(room / width, TABLE_MOST); i++) {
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
    bool may_have_table = false, is_jumped_into = false;
    for (uint64_t at = place + 1; at < patched.end; at++)
        is_jumped_into |= survey_is_reached(survey, at);
    for (struct cursor cursor = cursor_over(survey->object, function.start, function.end);
         advance(&cursor);) {
        /* Each turn of such a loop would count as a call. */
        is_jumped_into |= is_direct_jump(&cursor) &&
                          target_of(&cursor) - function.start <= place - function.start;
        if (reads_return_address(survey, &cursor, &slot))
            return REFUSAL_SEES_CALLER;
        may_have_table |= cursor.at.flow == FLOW_INDIRECT_JUMP;
    }
    return is_jumped_into || (may_have_table && has_table_into(survey, function, patched))
               ? REFUSAL_JUMPED_INTO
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

enum refusal entry_plan(const struct survey *survey, uint64_t start, struct planned_patch *patch)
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
    enum refusal of_body = judge_body(survey, function, patch->address);
    enum refusal of_displaced = judge_displaced(survey, function, next, patch);
    return of_displaced && of_body != REFUSAL_SEES_CALLER ? of_displaced : of_body;
}
