#include "native/planner.h"

#include "native/debug.h"
#include "native/prototypes.h"

#include <stdio.h>

enum {
    RESULT_STEPS = 60 /* are left over, however many the arguments could take */
};

_Static_assert(sizeof(struct plan) + PLAN_MOST_STEPS * sizeof(struct plan_step) <=
                   sizeof((struct raw_mailbox *)0)->data,
               "a plan is one answer");

struct planner {
    struct pool *pool;
    struct symbols *symbols;
    struct shaper shaper;
    uint32_t closings; /* as of what the shaper knows */
    struct map known;  /* by function: one more than where its plan starts in `plans` */
    struct buffer plans, argument_template, result_template;
};

struct parameter {
    Dwarf_Die die;
    struct type type;
    struct place by_convention, by_location;
};

struct signature {
    struct debug_function *debug;
    ARRAY(struct parameter) parameters;
    struct passing passing;
};

struct planner *planner_new(struct pool *pool, struct symbols *symbols)
{
    struct planner *planner = xcalloc(1, sizeof *planner);
    planner->pool = pool;
    planner->symbols = symbols;
    planner->shaper.control = pool->control;
    return planner;
}

void planner_free(struct planner *planner)
{
    shaper_free(&planner->shaper);
    map_free(&planner->known);
    buffer_free(&planner->plans);
    buffer_free(&planner->argument_template);
    buffer_free(&planner->result_template);
    free(planner);
}

static struct place constant(Dwarf_Attribute *attribute, size_t size)
{
    Dwarf_Word value = 0;
    Dwarf_Block block;
    bool is_block = !dwarf_formblock(attribute, &block) && block.length <= sizeof value;
    if (is_block)
        memcpy(&value, block.data, block.length);
    if (size > sizeof value || (!is_block && dwarf_formudata(attribute, &value)))
        return (struct place){0};
    return (struct place){1, {{0, size, FROM_CONSTANT, (int64_t)value}}, false};
}

/* The one operation of the function's frame base, or 0. */
static uint8_t frame_base_of(struct debug_function *debug)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    return !dwarf_getlocation(dwarf_attr(&debug->die, DW_AT_frame_base, &attribute), &operations,
                              &count) &&
                   count == 1
               ? operations->atom
               : 0;
}

/* Gives how many operations say where a parameter is as its function starts. */
static size_t location_of(struct debug_function *debug, struct parameter *parameter,
                          Dwarf_Op **operations)
{
    Dwarf_Attribute attribute;
    size_t count;
    return dwarf_getlocation_addr(dwarf_attr(&parameter->die, DW_AT_location, &attribute),
                                  debug->address, operations, &count, 1) > 0
               ? count
               : 0;
}

static struct place locate(struct debug_function *debug, struct parameter *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    if (dwarf_attr(&parameter->die, DW_AT_const_value, &attribute))
        return constant(&attribute, parameter->type.size);
    size_t count = location_of(debug, parameter, &operations);
    return count ? passing_located(operations, count, parameter->type.size, frame_base_of(debug))
                 : (struct place){0};
}

static void list_parameters(struct signature *signature, Dwarf_Die *parent)
{
    Dwarf_Die child;
    for (EACH_CHILD(child, parent)) {
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
            parent == &signature->debug->die)
            list_parameters(signature, &child);
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            *ARRAY_ADD(signature->parameters) =
                (struct parameter){.die = child, .type = type_of(&child)};
    }
}

/* Where it was first declared. */
static uintptr_t origin_of(const struct parameter *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Die die = parameter->die;
    for (int i = 0; i < TYPE_DEPTH_MOST; i++)
        if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die))
            break;
    return (uintptr_t)die.addr;
}

/* gcc lists the parameters that it took from a copy of a function last, and backwards. */
static int compare_origins(const void *left, const void *right)
{
    return COMPARE(origin_of(left), origin_of(right));
}

static void place_parameter(struct shaper *shaper, struct signature *signature,
                            struct parameter *parameter)
{
    struct debug_function *debug = signature->debug;
    bool is_nontrivial = shape_prepare(shaper, &parameter->type);
    size_t stack_before = signature->passing.stack;
    parameter->by_convention =
        passing_argument(&signature->passing, &parameter->type, is_nontrivial);
    parameter->by_location = locate(debug, parameter);

    /* DWARF does not say that a struct is packed, so a place that it gives knows better. */
    struct piece *expected = parameter->by_convention.pieces,
                 *found = parameter->by_location.pieces;
    Dwarf_Op *operations;
    int64_t at = expected->at;
    if (expected->source != FROM_STACK || is_nontrivial || signature->passing.is_rust)
        return;
    if (found->source == FROM_STACK && !found->offset)
        at = found->at;
    else if (at >= (int64_t)stack_before + 8 && location_of(debug, parameter, &operations) == 1 &&
             passing_is_unaligned(debug, operations, frame_base_of(debug)))
        at -= 8;
    signature->passing.stack += (size_t)(at - expected->at);
    expected->at = at;
}

/* rustc counts as clang, and does not say whether it optimized. */
static bool is_optimized_by_clang(struct debug_function *debug)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(&debug->unit, DW_AT_producer, &attribute));
    return producer && strstr(producer, "clang") &&
           (die_is_rust(&debug->die) || dwarf_hasattr(&debug->die, DW_AT_call_all_calls) ||
            dwarf_hasattr(&debug->die, DW_AT_GNU_all_call_sites));
}

/* gcc names a function whose signature it changed, and clang from 15 on marks it. */
static bool may_lack_result(struct debug_function *debug)
{
    return strstr(debug->symbol, ".isra") || strstr(debug->symbol, ".part") ||
           die_number(&debug->die, DW_AT_calling_convention) == DW_CC_nocall;
}

static bool agrees(const struct signature *signature, struct parameter *parameter)
{
    const struct place *found = &parameter->by_location, *expected = &parameter->by_convention;
    if (!dwarf_hasattr((Dwarf_Die *)&parameter->die, DW_AT_location))
        return !expected->count;
    /* LLVM may have passed what a reference leads to in its place. */
    if (signature->passing.is_rust && !expected->is_indirect &&
        !location_of(signature->debug, parameter, &(Dwarf_Op *){0}))
        return false;
    bool says_nothing = !found->count || found->pieces->offset;
    return says_nothing || (found->pieces->source == expected->pieces->source &&
                            found->pieces->at == expected->pieces->at);
}

/* An optimizer may drop or split the parameters of a function whose callers it all sees. */
static bool keeps_convention(const struct signature *signature)
{
    struct debug_function *debug = signature->debug;
    if (may_lack_result(debug) || strstr(debug->symbol, ".constprop"))
        return false;
    if (!debug->is_local || !is_optimized_by_clang(debug))
        return true;
    for (size_t i = 0; i < signature->parameters.count; i++)
        if (!agrees(signature, &signature->parameters.items[i]))
            return false;
    return true;
}

static bool is_name_taken(const struct signature *signature, size_t index, const char *name)
{
    for (size_t i = 0; i < index; i++)
        if (text_equal(text_of(die_name(&signature->parameters.items[i].die)), text_of(name)))
            return true;
    return false;
}

static void shape_arguments(struct shaper *shaper, const struct signature *signature)
{
    bool by_convention = keeps_convention(signature);
    /* clang's callers pass nothing for a parameter that is not used. */
    bool skips_unused = is_optimized_by_clang(signature->debug);
    for (size_t i = 0, position = 0; i < signature->parameters.count; i++) {
        struct parameter *parameter = &signature->parameters.items[i];
        const char *name = die_name(&parameter->die);
        bool is_hidden = die_flag(&parameter->die, DW_AT_artificial);
        if (is_hidden && !text_equal(text_of(name), TEXT("this")))
            continue;
        bool is_secret = name && filter_is_secret(shaper->control, name, strlen(name));
        char numbered[32];
        position += !is_hidden;
        snprintf(numbered, sizeof numbered, "arg%zu", position);
        bool is_passed = by_convention && parameter->by_convention.count &&
                         (!skips_unused || dwarf_hasattr(&parameter->die, DW_AT_location));
        shape_value(shaper, name && !is_name_taken(signature, i, name) ? name : numbered,
                    parameter->type,
                    is_passed ? &parameter->by_convention : &parameter->by_location, is_secret);
    }
}

static struct plan_part begin_part(struct shaper *shaper, struct buffer *template,
                                   size_t most_steps)
{
    template->size = 0;
    shaper->template = template;
    shaper->most_bytes = 0;
    shaper->most_steps = most_steps;
    return (struct plan_part){.first = (uint16_t)shaper->steps.count};
}

static void end_part(const struct shaper *shaper, struct plan_part *part)
{
    part->count = (uint16_t)(shaper->steps.count - part->first);
    part->most_bytes = (uint16_t)shaper->most_bytes;
    part->exists = shaper->template->size;
}

static void note_templates(struct planner *planner, const struct plan *plan)
{
    recorder_note(planner->pool,
                  (struct raw_note){.kind = NOTE_TEMPLATES, .id = plan->function >> FUNCTION_SHIFT},
                  buffer_string(&planner->argument_template),
                  buffer_string(&planner->result_template));
}

/* Gives false, and plans none, if their types are too intricate. */
static bool plan_values(struct planner *planner, struct debug_function *debug, struct plan *plan)
{
    struct shaper *shaper = &planner->shaper;
    if (planner->closings != debug->closings)
        shaper_forget(shaper);
    planner->closings = debug->closings;
    types_begin();
    /* A Rust function with a name of its own choice is there for C to call. */
    struct signature signature = {
        .debug = debug,
        .passing.is_rust = die_is_rust(&debug->die) &&
                           (!strncmp(debug->symbol, "_ZN", 3) || !strncmp(debug->symbol, "_R", 2))};
    struct type type = type_of(&debug->die);
    bool is_nontrivial = shape_prepare(shaper, &type);
    struct place result = passing_result(&signature.passing, &type, is_nontrivial);
    list_parameters(&signature, &debug->die);
    sort_items(signature.parameters.items, signature.parameters.count, sizeof(struct parameter),
               compare_origins);
    for (size_t i = 0; i < signature.parameters.count; i++)
        place_parameter(shaper, &signature, &signature.parameters.items[i]);

    plan->arguments =
        begin_part(shaper, &planner->argument_template, PLAN_MOST_STEPS - RESULT_STEPS);
    if (plan->function & FUNCTION_ARGUMENTS)
        shape_arguments(shaper, &signature);
    end_part(shaper, &plan->arguments);
    plan->result = begin_part(shaper, &planner->result_template, PLAN_MOST_STEPS);
    if (plan->function & FUNCTION_RESULT && type.tag && (type.size || !signature.passing.is_rust))
        shape_value(shaper, "", type, may_lack_result(debug) ? &(struct place){0} : &result,
                    plan->function & FUNCTION_SECRET);
    end_part(shaper, &plan->result);
    free(signature.parameters.items);
    if (types_ran_out()) {
        shaper_forget(shaper);
        shaper->steps.count = 0;
        plan->arguments = plan->result = (struct plan_part){0};
        return false;
    }
    note_templates(planner, plan);
    return true;
}

static void plan_import(struct planner *planner, const char *symbol, struct plan *plan)
{
    struct shaper *shaper = &planner->shaper;
    struct prototype prototype;
    if (!prototypes_find(symbol, &prototype)) {
        recorder_notice(planner->pool, "library functions with no values, for want of a prototype",
                        symbol);
        return;
    }
    plan->arguments = begin_part(shaper, &planner->argument_template, PLAN_MOST_STEPS);
    if (plan->function & FUNCTION_ARGUMENTS)
        prototype_shape_arguments(&prototype, shaper);
    end_part(shaper, &plan->arguments);
    plan->result = begin_part(shaper, &planner->result_template, PLAN_MOST_STEPS);
    if (plan->function & FUNCTION_RESULT)
        prototype_shape_result(&prototype, shaper, plan->function & FUNCTION_SECRET);
    end_part(shaper, &plan->result);
    note_templates(planner, plan);
}

static void add_plan(struct planner *planner, const struct raw_address *place, const char *import,
                     probe_function function)
{
    struct plan plan = {.function = function};
    struct debug_function debug;
    const char *symbol =
        import ? import
               : symbols_symbol(planner->symbols, place->path, place->mtime, place->address);
    plan.identity = (uint32_t)text_hash((struct text){symbol, strcspn(symbol, ".")}) | 1;
    plan.is_later_part = strstr(symbol, ".part.");
    planner->shaper.steps.count = 0;
    bool has_values = function & (FUNCTION_ARGUMENTS | FUNCTION_RESULT);
    if (has_values && import)
        plan_import(planner, import, &plan);
    else if (has_values &&
             !symbols_debug(planner->symbols, place->path, place->mtime, place->address, &debug))
        recorder_notice(planner->pool, "functions with no values, for want of debug information",
                        place->path);
    else if (has_values && !plan_values(planner, &debug, &plan))
        recorder_notice(planner->pool, "functions with no values, for types with too many members",
                        symbol);
    buffer_add(&planner->plans, (struct text){(char *)&plan, sizeof plan});
    buffer_add(&planner->plans, (struct text){(char *)planner->shaper.steps.items,
                                              planner->shaper.steps.count * sizeof *plan.steps});
}

struct text planner_plan(struct planner *planner, const struct raw_address *place,
                         const char *import, probe_function function)
{
    int64_t *start = map_at(&planner->known, function);
    if (!*start) {
        *start = (int64_t)planner->plans.size + 1;
        add_plan(planner, place, import, function);
    }
    const struct plan *plan = (const void *)(planner->plans.data + *start - 1);
    return (struct text){(const char *)plan,
                         sizeof *plan +
                             (plan->arguments.count + plan->result.count) * sizeof *plan->steps};
}
