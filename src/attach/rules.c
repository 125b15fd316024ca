#include "attach/rules.h"

#include "native/go_table.h"

#include <dwarf.h>

enum {
    WORD = sizeof(uint64_t),
    SIMPLE_MOST = 3 /* operations that libdw makes up, in memory that is lent to it */
};

static struct unwind_rule *rule_new(enum rule_kind kind, const struct location *saved, size_t count)
{
    struct unwind_rule *rule = xcalloc(1, sizeof *rule + count * sizeof *saved);
    rule->kind = kind;
    for (; rule->count < count; rule->count++)
        rule->saved[rule->count] = saved[rule->count];
    return rule;
}

static struct location locate(const Dwarf_Op *operations, size_t count, const Dwarf_Op *lent)
{
    struct location location = {.base = REGISTER_COUNT};
    location.is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= location.is_value;
    if (count == 1 && (operations->atom == DW_OP_bregx || operations->atom == DW_OP_regx)) {
        location.base = (uint8_t)MIN(operations->number, UINT8_MAX);
        location.offset = operations->atom == DW_OP_bregx ? (int64_t)operations->number2 : 0;
        location.is_value |= operations->atom == DW_OP_regx;
    } else if (operations == lent) {
        location.offset = count > 1 ? (int64_t)operations[1].number : 0;
    } else {
        location.operations = operations;
        location.count = (uint16_t)MIN(count, UINT16_MAX);
    }
    return location;
}

static struct unwind_rule *rule_of_frame(Dwarf_Frame *frame)
{
    struct location saved[REGISTER_COUNT];
    Dwarf_Op lent[SIMPLE_MOST], *operations;
    size_t count = 0, size;
    bool is_signal;
    dwarf_frame_info(frame, NULL, NULL, &is_signal);
    for (int i = 0; i < REGISTER_COUNT; i++) {
        if (!dwarf_frame_register(frame, i, lent, &operations, &size) && size) {
            saved[count] = locate(operations, size, lent);
            saved[count++].restores = (uint8_t)i;
        }
    }
    if (!count || saved[count - 1].restores != REGISTER_PC)
        return rule_new(RULE_IS_OUTERMOST, NULL, 0);
    if (dwarf_frame_cfa(frame, &operations, &size) || !size)
        return NULL;
    struct unwind_rule *rule = rule_new(is_signal ? RULE_IS_SIGNAL : RULE_IS_PLAIN, saved, count);
    rule->frame = locate(operations, size, NULL);
    return rule;
}

static struct unwind_rule *rule_of_table(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address, &frame))
        return NULL;
    struct unwind_rule *rule = rule_of_frame(frame);
    free(frame);
    return rule;
}

/* Go's stacks begin with these, or are switched by them. */
static bool begins_go_stack(const char *name)
{
    static const char *const names[] = {
        "runtime.goexit",    "runtime.mstart",      "runtime.rt0_go",     "runtime.mcall",
        "runtime.morestack", "runtime.systemstack", "runtime.asmcgocall", "runtime.sigtramp"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static struct unwind_rule *rule_of_go(const struct go_table *table, uint64_t address)
{
    struct go_frame frames[GO_INLINING_MOST];
    int64_t size = go_frames(table, address, frames) ? go_frame_size(table, address) : -1;
    if (size < 0)
        return NULL;
    struct location caller = {.base = REGISTER_COUNT, .restores = REGISTER_PC, .offset = -WORD};
    struct unwind_rule *rule =
        rule_new(begins_go_stack(frames->name) ? RULE_IS_OUTERMOST : RULE_IS_PLAIN, &caller, 1);
    rule->frame = (struct location){.base = REGISTER_SP, .offset = size + WORD};
    return rule;
}

static struct unwind_rule *make_rule(struct image *image, uint64_t address)
{
    Dwarf_Addr bias = 0;
    struct unwind_rule *rule = rule_of_go(image->go, address);
    if (rule)
        return rule;
    Dwarf_CFI *table = dwfl_module_eh_cfi(image->module, &bias);
    if ((rule = rule_of_table(table, address - bias))) {
        rule->start = image_function_start(image, address);
        return rule;
    }
    table = dwfl_module_dwarf_cfi(image->module, &bias);
    rule = rule_of_table(table, address - bias);
    return rule ? rule : rule_new(RULE_IS_MISSING, NULL, 0);
}

const struct unwind_rule *rule_at(struct image *image, uint64_t address)
{
    int64_t *known = map_at(&image->rules, address);
    if (!*known)
        *known = (int64_t)(intptr_t)make_rule(image, address);
    return (const struct unwind_rule *)(intptr_t)*known;
}
