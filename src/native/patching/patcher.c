#include "native/patching/patcher.h"

#include "base/map.h"
#include "native/debug.h"
#include "native/patching/inlined.h"
#include "native/patching/module.h"

struct patcher {
    struct pool *pool;
    struct symbols *symbols;
    enum program_role (*role_of)(const char *path);
    bool is_for_script; /* so the patterns are, most likely */
    bool has_patched;
    struct intern keys;
    ARRAY(struct module_plan) plans;
    struct missing missing;
    struct buffer scratch;
};

struct patcher *patcher_new(struct pool *pool, struct symbols *symbols,
                            enum program_role (*role_of)(const char *path), const char *command)
{
    struct patcher *patcher = xcalloc(1, sizeof *patcher);
    *patcher = (struct patcher){pool, symbols, role_of,
                                .is_for_script = role_of(command) == ROLE_INTERPRETER};
    return patcher;
}

static bool is_installed(const char *path)
{
    return glob_matches("/usr/lib*", path) || glob_matches("/lib*", path);
}

/* The least precision of a rule for any module of such a program's process. */
static enum precision least_for(const struct patcher *patcher, enum program_role role)
{
    if (role == ROLE_INTERPRETER || (role == ROLE_SHELL && patcher->is_for_script))
        return PRECISION_NATIVE;
    if (role == ROLE_SHELL || role == ROLE_BUILT_FOR_CALLS)
        return PRECISION_NAME;
    return patcher->is_for_script ? PRECISION_PATTERN : PRECISION_ANY;
}

static bool has_rules(const struct patcher *patcher, const char *path, enum precision least)
{
    struct choice choice;
    choice_make(&choice, patcher->pool->control, basename(path), least);
    bool has_any = choice.choosing.count;
    choice_free(&choice);
    return has_any;
}

static void make_plan(struct patcher *patcher, struct module_plan *plan, enum program_role role)
{
    plan->is_program = !role;
    plan->role = role ? role : patcher->role_of(plan->path);
    if (!has_rules(patcher, plan->path, least_for(patcher, plan->role))) {
        plan->role = 0;
        return;
    }
    struct module_reading reading;
    module_open(&reading, plan, patcher->symbols, &patcher->missing);
    if (plan->is_program && reading.runs_scripts)
        plan->role = ROLE_INTERPRETER;
    else if (plan->is_program && plan->role == ROLE_NATIVE && reading.is_built_for_calls)
        plan->role = ROLE_BUILT_FOR_CALLS;
    enum precision least = plan->is_interpreter ? PRECISION_NATIVE : least_for(patcher, plan->role);
    plan->least =
        plan->is_program || !is_installed(plan->path) ? least : MAX(least, PRECISION_PATTERN);
    module_plan_entries(&reading, patcher->pool->control);
    /* All that a stripped program has to show is its calls of libraries. */
    enum precision least_import = patcher->is_for_script                    ? PRECISION_NATIVE
                                  : plan->is_program && reading.is_stripped ? PRECISION_ANY
                                                                            : PRECISION_PATTERN;
    module_plan_imports(&reading, patcher->pool->control, MAX(least, least_import));
    patcher->has_patched |= plan->chosen.count > 0;
    if (patcher->has_patched)
        module_plan_stand_ins(&reading);
    module_close(&reading);
}

static struct text key_of(struct patcher *patcher, const struct raw_address *file, uint32_t role)
{
    patcher->scratch.size = 0;
    buffer_printf(&patcher->scratch, "%u %llx %s", role, (unsigned long long)file->mtime,
                  file->path);
    return buffer_text(&patcher->scratch);
}

void patcher_answer(struct patcher *patcher, const struct patches_question *question,
                    struct patches_answer *answer)
{
    uint32_t role = MIN(question->program, ROLE_INTERPRETER);
    uint32_t id = intern_add(&patcher->keys, key_of(patcher, &question->file, role));
    if (id > patcher->plans.count) {
        *ARRAY_ADD(patcher->plans) =
            (struct module_plan){xstrdup(question->file.path), .mtime = question->file.mtime};
        make_plan(patcher, ARRAY_LAST(patcher->plans), role);
    }
    const struct module_plan *plan = &patcher->plans.items[id - 1];
    answer->total = (uint32_t)plan->patches.count;
    answer->entry_count = (uint32_t)plan->entry_count;
    answer->program = plan->role;
    answer->is_interpreter = plan->is_interpreter || plan->role == ROLE_INTERPRETER;
    for (size_t i = 0; i < PATCHES_MOST && question->first + i < plan->patches.count; i++)
        answer->patches[i] = plan->patches.items[question->first + i];
}

static struct chosen chosen_at(struct patcher *patcher, const struct raw_address *place)
{
    struct chosen chosen = {0};
    for (uint32_t role = 0; role <= ROLE_INTERPRETER && !chosen.name; role++) {
        uint32_t id = intern_find(&patcher->keys, key_of(patcher, place, role));
        if (id)
            chosen = module_chosen(&patcher->plans.items[id - 1], place->address);
    }
    return chosen;
}

void patcher_describe(struct patcher *patcher, const struct raw_address *place,
                      struct function_facts *facts)
{
    struct chosen chosen = chosen_at(patcher, place);
    symbols_describe(patcher->symbols, place->path, place->mtime, place->address, facts);
    if (chosen.name) {
        facts->name = chosen.name;
        facts->alias = chosen.alias;
        facts->module = chosen.module;
    }
}

const char *patcher_import(struct patcher *patcher, const struct raw_address *place)
{
    return chosen_at(patcher, place).import;
}

/* This reads all the debug information, so it waits until the program has ended. */
static void find_inlined(struct patcher *patcher, const struct module_plan *plan)
{
    struct choice choice;
    Dwarf *dwarf = symbols_dwarf(patcher->symbols, plan->path, plan->mtime);
    choice_make(&choice, patcher->pool->control, basename(plan->path), plan->least);
    if (dwarf)
        inlined_find(dwarf, basename(plan->path), &choice, &patcher->missing);
    choice_free(&choice);
}

void patcher_finish(struct patcher *patcher)
{
    for (size_t i = 0; i < patcher->plans.count; i++) {
        if (patcher->plans.items[i].may_lack_inlined)
            find_inlined(patcher, &patcher->plans.items[i]);
        module_plan_free(&patcher->plans.items[i]);
    }
    missing_report(&patcher->missing, patcher->pool);
    missing_free(&patcher->missing);
    intern_free(&patcher->keys);
    buffer_free(&patcher->scratch);
    free(patcher->plans.items);
    free(patcher);
}
