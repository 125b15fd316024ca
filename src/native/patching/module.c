#include "native/patching/module.h"

#include "native/debug.h"
#include "native/names.h"
#include "native/prototypes.h"
#include "probes/abi/program.h"

#define IS_ANY(text, ...) is_any(text, (const char *const[]){__VA_ARGS__, NULL})

static bool is_any(const char *text, const char *const *patterns)
{
    while (*patterns && !glob_matches(*patterns, text))
        patterns++;
    return *patterns;
}

/* These go by their return address, or return twice, or are the unwinder. */
static bool sees_caller(const char *symbol)
{
    return IS_ANY(symbol, "setjmp", "_setjmp", "*sigsetjmp", "vfork", "getcontext", "swapcontext",
                  "dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "_Unwind_*", "unw_*",
                  "__unw_*", "uw_*", "_ZN9libunwind*", "__cxa_throw", "__cxa_rethrow",
                  "__cxa_begin_catch", "_ZSt17rethrow_exception*", "_ZSt9terminatev");
}

/* What a compiler adds, and no programmer would call a function. */
static bool is_scaffolding(const char *symbol)
{
    return IS_ANY(symbol, "*.cold", "*.cold.*", "_start", "_init", "_fini", "frame_dummy",
                  "*register_tm_clones", "__do_global_dtors_aux", "_dl_relocate_static_pie",
                  "__libc_csu_*", "__libc_start_main", "__gmon_start__", "__cxa_finalize", "_ITM_*",
                  "__tls_get_addr", "mcount", "__fentry__", "__cyg_profile_*", "__morestack*",
                  "OUTLINED_FUNCTION_*", "__x86_*_thunk*", "__llvm_retpoline_*", "__?san_*",
                  "__??san_*", "__sanitizer_*", "*__interceptor_*");
}

static void take_symbol(const struct symbol *symbol, void *context)
{
    struct module_reading *reading = context;
    *ARRAY_ADD(reading->functions) = *symbol;
    reading->is_stripped &= !symbol->is_local;
    reading->plan->is_interpreter |= IS_ANY(symbol->name, "Py_Initialize", "PyInit_*", "ruby_init");
    /* Go's and OCaml's collectors look up return addresses, a sanitizer's runtime intercepts the
     * probe, and BoringSSL checks its own code. */
    reading->allows_no_patches |=
        IS_ANY(symbol->name, "crosscall2", "caml_start_program", "__sanitizer_print_stack_trace",
               "BORINGSSL_integrity_test");
}

void module_open(struct module_reading *reading, struct module_plan *plan, struct symbols *symbols,
                 struct missing *missing)
{
    *reading = (struct module_reading){plan, symbols, missing, .is_stripped = true};
    object_read(&reading->object, symbols_elf(symbols, plan->path, plan->mtime));
    symbols_visit(symbols, plan->path, plan->mtime, take_symbol, reading);
    reading->is_built_for_calls = program_is_patchable(plan->path);
    for (size_t i = 0; i < reading->object.imports.count; i++) {
        const char *symbol = reading->object.imports.items[i].symbol;
        reading->runs_scripts |= IS_ANY(symbol, "Py_BytesMain", "Py_Main", "ruby_run_node");
        reading->is_built_for_calls |= IS_ANY(symbol, "__cyg_profile_func_enter", "__fentry__");
        reading->plan->is_interpreter |= !plan->is_program && IS_ANY(symbol, "rb_define_*");
    }
}

void module_close(struct module_reading *reading)
{
    if (reading->survey.object)
        survey_free(&reading->survey);
    object_free(&reading->object);
    free(reading->functions.items);
    free(reading->awkward.items);
    buffer_free(&reading->name);
    buffer_free(&reading->alias);
    buffer_free(&reading->scratch);
}

static const struct survey *survey_of(struct module_reading *reading)
{
    if (!reading->survey.object)
        survey_take(&reading->survey, &reading->object);
    return &reading->survey;
}

static uint32_t keep_text(struct module_plan *plan, const char *text)
{
    return text ? intern_add(&plan->texts, text_of(text)) : 0;
}

static void keep_chosen(struct module_plan *plan, uint64_t address,
                        const struct function_facts *facts, const char *import)
{
    *ARRAY_ADD(plan->chosen) =
        (struct kept_chosen){keep_text(plan, facts->name), keep_text(plan, facts->alias),
                             keep_text(plan, facts->module), keep_text(plan, import)};
    *map_at(&plan->by_address, address) = (int64_t)plan->chosen.count;
}

static void name_symbol(struct module_reading *reading, const char *symbol,
                        struct function_facts *facts)
{
    reading->name.size = reading->alias.size = 0;
    native_name(&reading->name, symbol, &reading->scratch);
    native_signature(&reading->alias, symbol, &reading->scratch);
    facts->name = buffer_string(&reading->name);
    facts->alias = buffer_string(&reading->alias);
}

static uint64_t shared_name(const char *symbol)
{
    return text_hash((struct text){symbol, strcspn(symbol, "@")}) | 1;
}

static void add_already(struct module_plan *plan, const struct symbol *symbol)
{
    if (!symbol->is_local)
        *ARRAY_ADD(plan->patches) =
            (struct planned_patch){.name = shared_name(symbol->name), .kind = PATCH_ALREADY};
}

static enum refusal refusal_by_name(const struct module_reading *reading, const char *symbol)
{
    return reading->allows_no_patches ? REFUSAL_RUNTIME
           : sees_caller(symbol)      ? REFUSAL_SEES_CALLER
                                      : REFUSAL_NONE;
}

static void plan_entry(struct module_reading *reading, const struct symbol *symbol,
                       const struct function_facts *facts)
{
    struct planned_patch patch;
    enum refusal refusal = refusal_by_name(reading, symbol->name);
    if (!refusal)
        refusal = entry_plan(survey_of(reading), symbol->start, &patch);
    bool is_awkward = refusal >= REFUSAL_SHORT && refusal <= REFUSAL_UNMOVABLE;
    if (is_awkward)
        *ARRAY_ADD(reading->awkward) = (struct awkward){symbol->start, refusal};
    else
        missing_add(reading->missing, refusal, facts->name);
    if (is_awkward || !refusal)
        keep_chosen(reading->plan, symbol->start, facts, NULL);
    if (!refusal) {
        patch.name = symbol->is_local ? 0 : shared_name(symbol->name);
        *ARRAY_ADD(reading->plan->patches) = patch;
    }
}

/* Adds the callee, and then its calls, if it has any. Gives how many. */
static size_t plan_calls(struct module_plan *plan, struct planned_patch callee,
                         const struct uses *uses, size_t number)
{
    size_t count = 0;
    for (size_t i = uses->firsts[number]; i < uses->firsts[number + 1]; i++) {
        const struct use *use = &uses->list.items[i];
        if (use->is_a_call && !count++)
            *ARRAY_ADD(plan->patches) = callee;
        if (use->is_a_call)
            *ARRAY_ADD(plan->patches) =
                (struct planned_patch){use->address, .kind = PATCH_CALL, .size = use->size};
    }
    return count;
}

static void plan_awkward(struct module_reading *reading)
{
    struct map starts = {0};
    struct uses uses;
    for (size_t i = 0; i < reading->awkward.count; i++)
        *map_at(&starts, reading->awkward.items[i].start) = (int64_t)i + 1;
    survey_uses(&reading->survey, &starts, reading->awkward.count, &uses);
    for (size_t i = 0; i < reading->awkward.count; i++) {
        const struct awkward *awkward = &reading->awkward.items[i];
        const char *name = module_chosen(reading->plan, awkward->start).name;
        bool is_called = plan_calls(
            reading->plan, (struct planned_patch){awkward->start, .kind = PATCH_CALLEE}, &uses, i);
        missing_add(reading->missing, is_called ? REFUSAL_DIRECT_ONLY : awkward->refusal, name);
    }
    uses_free(&uses);
    map_free(&starts);
}

static void plan_named(struct module_reading *reading, const struct choice *choice,
                       const struct symbol *symbol)
{
    struct module_plan *plan = reading->plan;
    struct function_facts facts = {.module = basename(plan->path)};
    if (choice->needs_files)
        symbols_describe(reading->symbols, plan->path, plan->mtime, symbol->start, &facts);
    name_symbol(reading, symbol->name, &facts);
    if (!choice_takes(choice, &facts) || is_scaffolding(symbol->name))
        return;
    /* The symbols of one function come together. */
    bool is_awkward =
        reading->awkward.count && ARRAY_LAST(reading->awkward)->start == symbol->start;
    if (!map_get(&plan->by_address, symbol->start))
        plan_entry(reading, symbol, &facts);
    else if (!is_awkward)
        add_already(plan, symbol);
}

static void plan_nameless(struct module_reading *reading, struct raw_control *control)
{
    struct module_plan *plan = reading->plan;
    struct choice choice;
    choice_make(&choice, control, basename(plan->path), PRECISION_OFFSET);
    for (size_t i = 0; choice.choosing.count && i < reading->object.functions.count; i++) {
        struct symbol symbol = {"", reading->object.functions.items[i].start, true};
        struct function_facts facts;
        symbols_describe(reading->symbols, plan->path, plan->mtime, symbol.start, &facts);
        if (!facts.alias && choice_takes(&choice, &facts) &&
            entry_is_function(survey_of(reading), symbol.start))
            plan_entry(reading, &symbol, &facts);
    }
    choice_free(&choice);
}

void module_plan_entries(struct module_reading *reading, struct raw_control *control)
{
    struct module_plan *plan = reading->plan;
    struct choice choice;
    choice_make(&choice, control, basename(plan->path), plan->least);
    plan->may_lack_inlined = choice.choosing.count && !reading->is_built_for_calls;
    for (size_t i = 0; i < reading->functions.count; i++) {
        if (reading->is_built_for_calls)
            add_already(plan, &reading->functions.items[i]);
        else if (choice.choosing.count)
            plan_named(reading, &choice, &reading->functions.items[i]);
    }
    choice_free(&choice);
    if (!reading->is_built_for_calls)
        plan_nameless(reading, control);
    plan->entry_count = plan->patches.count;
    if (reading->awkward.count)
        plan_awkward(reading);
}

/* A rule may name the symbol, or the function as C has it, or its library. One that names a
 * stripped program takes in all its imports. */
static bool choose_import(struct module_reading *reading, const struct choice *choice,
                          const struct import *import, struct function_facts *facts)
{
    const struct module_plan *plan = reading->plan;
    const char *modules[] = {
        import->library, plan->is_program && reading->is_stripped ? basename(plan->path) : NULL};
    name_symbol(reading, import->symbol, facts);
    buffer_set(&reading->scratch, prototypes_plain_name(import->symbol));
    const char *plain = buffer_string(&reading->scratch), *real = facts->name;
    bool is_renamed = strcmp(plain, import->symbol) && !choice_names(choice, import->symbol);
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        facts->module = modules[i];
        facts->name = facts->alias = is_renamed ? plain : facts->alias;
        if (is_renamed && choice_takes(choice, facts))
            return true;
        facts->name = real;
        if (choice_takes(choice, facts))
            return true;
    }
    return false;
}

/* False if some of its uses are not calls. */
static bool plan_import(struct module_reading *reading, size_t index, enum stand_in stand_in)
{
    const struct import *import = &reading->object.imports.items[index];
    const struct uses *uses = &survey_of(reading)->imports;
    struct planned_patch callee = {import->slot, shared_name(import->symbol), PATCH_IMPORT,
                                   .stand_in = (uint8_t)stand_in};
    return plan_calls(reading->plan, callee, uses, index) ==
           uses->firsts[index + 1] - uses->firsts[index];
}

void module_plan_imports(struct module_reading *reading, struct raw_control *control,
                         enum precision least)
{
    struct choice choice;
    choice_make(&choice, control, basename(reading->plan->path), least);
    for (size_t i = 0; choice.choosing.count && i < reading->object.imports.count; i++) {
        const struct import *import = &reading->object.imports.items[i];
        struct function_facts facts = {0};
        if (!choose_import(reading, &choice, import, &facts) || is_scaffolding(import->symbol))
            continue;
        enum refusal refusal = refusal_by_name(reading, import->symbol);
        if (!refusal) {
            keep_chosen(reading->plan, import->slot, &facts, import->symbol);
            refusal = plan_import(reading, i, 0) ? REFUSAL_NONE : REFUSAL_POINTER;
        }
        if (refusal)
            missing_add(reading->missing, refusal, facts.name);
    }
    choice_free(&choice);
}

void module_plan_stand_ins(struct module_reading *reading)
{
    for (size_t i = 0; !reading->allows_no_patches && i < reading->object.imports.count; i++) {
        const char *symbol = reading->object.imports.items[i].symbol;
        if (!strcmp(symbol, "_Unwind_Backtrace"))
            plan_import(reading, i, STAND_IN_BACKTRACE);
        else if (!strcmp(symbol, "_Unwind_SetGR"))
            plan_import(reading, i, STAND_IN_SET_REGISTER);
    }
}

static const char *kept_text(const struct module_plan *plan, uint32_t id)
{
    return id ? intern_text(&plan->texts, id).data : NULL;
}

struct chosen module_chosen(const struct module_plan *plan, uint64_t address)
{
    int64_t index = map_get(&plan->by_address, address);
    struct kept_chosen kept = index ? plan->chosen.items[index - 1] : (struct kept_chosen){0};
    return (struct chosen){kept_text(plan, kept.name), kept_text(plan, kept.alias),
                           kept_text(plan, kept.module), kept_text(plan, kept.import)};
}

void module_plan_free(struct module_plan *plan)
{
    free(plan->path);
    free(plan->patches.items);
    free(plan->chosen.items);
    map_free(&plan->by_address);
    intern_free(&plan->texts);
}
