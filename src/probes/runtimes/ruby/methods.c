/* Names for methods, blocks and files. Nothing here keeps an object of the program's alive. */
#include "base/words.h"
#include "probes/runtimes/ruby/ruby.h"

#include <stdio.h>

size_t ruby_compilations;
const struct method *ruby_rehearsed;

static struct cached cache[CACHE_SIZE];
static struct probe_table known; /* by a hash of all that is said of each */

/* A class with no name goes by the one that it extends. */
char *module_name(rb_value module, char name[NAME_SIZE])
{
    bool is_anonymous = false;
    for (; is_module(module); module = ruby.rb_class_real(ruby.rb_class_get_superclass(module))) {
        char plain[NAME_SIZE - 16];
        if (*copy_text(ruby.rb_mod_name(module), plain, sizeof plain)) {
            /* Inside an anonymous module, the name begins with its address. */
            const char *inner = *plain == '#' ? strstr(plain, ">::") : NULL;
            snprintf(name, NAME_SIZE, is_anonymous ? "(anonymous %s)" : "%s",
                     inner ? inner + 3 : plain);
            return name;
        }
        is_anonymous = true;
        if (type_of(module) != T_CLASS)
            break;
    }
    snprintf(name, NAME_SIZE, "(anonymous)");
    return name;
}

struct description {
    char name[2 * NAME_SIZE], module[NAME_SIZE], parameters[NAME_SIZE], path[PATH_SIZE];
    struct function_facts facts;
    const struct rb_iseq *iseq; /* NULL for a method in C */
    rb_value instances_of;      /* the owner of an instance method, or 0 */
};

static void name_method(struct description *it, const char *prefix, rb_value owner,
                        const char *method)
{
    rb_value attached = attached_to(owner);
    module_name(!attached             ? owner
                : is_module(attached) ? attached
                                      : ruby.rb_class_real(owner),
                it->module);
    snprintf(it->name, sizeof it->name,
             !attached             ? "%s%s#%s"
             : is_module(attached) ? "%s%s.%s"
                                   : "%s(a %s).%s",
             prefix, it->module, method);
    it->facts.module = it->module;
    it->instances_of = attached ? 0 : owner;
    /* A method at the top of a script is known by its bare name too. */
    it->facts.alias = owner == *ruby.rb_cObject && !*prefix ? method : NULL;
}

static void locate(struct description *it, const struct rb_iseq *iseq)
{
    it->facts = (struct function_facts){.name = it->name};
    it->instances_of = 0;
    if ((it->iseq = iseq)) {
        it->facts.file = path_of(iseq, it->path);
        it->facts.line = (uint32_t)integer_of(ruby.rb_iseq_first_lineno(iseq));
    }
}

/* RubyGems compiles a file as <internal:PATH>, to keep it out of warnings. */
static void unwrap_path(char *path)
{
    static const char opener[] = "<internal:";
    if (!glob_matches("<internal:/*>", path))
        return;
    path[strlen(path) - 1] = '\0';
    memmove(path, path + strlen(opener), strlen(path + strlen(opener)) + 1);
}

/* What is built into Ruby is left out unless a rule names it, whether in C or in Ruby, so that a
 * trace does not depend on which it is in this version. */
static void define(struct method *method, struct description *it, enum frame_kind kind)
{
    bool is_built_in = !it->iseq || (*it->path == '<' && !strchr(it->path, '/')) ||
                       glob_matches("Kernel?warn", it->name);
    method->file = it->iseq ? probe_hash(0, it->path) : 0;
    method->is_own = it->facts.own = !is_built_in && file_is_own(it->path);
    if (is_built_in && !strcmp(it->name, "Ractor.new")) {
        probe_notice("Ruby programs with Ractors, whose calls were not recorded", NULL);
        allocations_before_ractor();
        changes_before_ractor();
    }
    if (!method->is_own && (kind == KIND_FILE || kind == KIND_BLOCK)) {
        method->function = FUNCTION_KNOWN;
        method->has_frame = kind == KIND_FILE;
        return;
    }
    if (it->iseq && kind != KIND_FILE && filter_needs_parameters(probe.control, &it->facts)) {
        parameters_find(method, it->iseq, it->parameters);
        it->facts.parameters = it->parameters;
    }
    bool is_open = !is_built_in && file_is_open(it->path);
    if (it->iseq)
        unwrap_path(it->path);
    method->function = probe_define(&it->facts);
    method->annotates = !method->is_own && glob_matches("*#annotate", it->name);
    if (it->iseq && method->function & FUNCTION_ARGUMENTS &&
        filter_variables(probe.control, &it->facts))
        layouts_choose(it->iseq);
    bool ends_in_equals = glob_matches("*?=", it->name);
    method->is_setter = ends_in_equals && is_word_byte(it->name[strlen(it->name) - 2]);
    method->sets_secret = method->function & FUNCTION_SECRET && ends_in_equals;
    /* It begins with an empty object, and what it gives is an accident of its last line. */
    if (glob_matches("*#initialize", it->name))
        method->function &= ~(probe_function)FUNCTION_RESULT;
    else
        method->shows_self = is_open && kind == KIND_METHOD;
    /* Class.new and Struct.new give no event of their own. */
    if (is_open && it->instances_of)
        class_note_own(it->instances_of);
    method->has_frame = !is_built_in || method->function & (FUNCTION_TRACED | FUNCTION_STARTS);
}

static const struct method *find_or_add(struct description *it, enum frame_kind kind)
{
    static const struct method unknown = {.function = FUNCTION_KNOWN};
    uint64_t hash = it->iseq ? (uint64_t)it->facts.line << 32 | it->iseq->body->size : 0;
    hash = probe_hash(probe_hash(hash + (it->iseq ? locals_of(it->iseq) << 20 : 0), it->name),
                      it->iseq ? it->path : "");
    struct method *method = (struct method *)probe_table_get(&known, hash);
    if (!method && (method = probe_keep(sizeof *method))) {
        define(method, it, kind);
        probe_table_put(&known, hash, (uintptr_t)method);
    }
    return method ? method : &unknown;
}

const struct method *method_of_file(const struct rb_iseq *iseq)
{
    struct description it;
    char label[NAME_SIZE];
    locate(&it, iseq);
    it.facts.alias = copy_text(ruby.rb_iseq_base_label(iseq), label, sizeof label);
    if (iseq->body->type == ISEQ_MAIN)
        snprintf(it.name, sizeof it.name, "%s", label);
    else
        snprintf(it.name, sizeof it.name, "%.200s %s", basename(it.path), label);
    it.facts.line = 1;
    return find_or_add(&it, KIND_FILE);
}

static __attribute__((noinline)) void look_up(struct cached *entry, const struct rb_event *event,
                                              enum frame_kind kind)
{
    struct description it;
    const char *method = event->id && is_module(event->owner) ? ruby.rb_id2name(event->id) : NULL;
    locate(&it, entry->iseq);
    if (method)
        name_method(&it, kind == KIND_BLOCK ? "block in " : "", event->owner, method);
    else
        snprintf(it.name, sizeof it.name, "block at %.200s:%u", it.iseq ? basename(it.path) : "?",
                 it.facts.line);
    if (method && kind != KIND_BLOCK && listed_has_method(method)) {
        const char *listed = listed_name(event->self, event->owner, method);
        entry->receiver = class_of(event->self);
        if (listed)
            snprintf(it.name, sizeof it.name, "%s", listed);
    }
    entry->found = find_or_add(&it, kind);
}

const struct method *method_of_event(struct probe_thread *thread, struct rb_event *event,
                                     enum frame_kind kind)
{
    ruby.rb_tracearg_defined_class(event);
    const struct rb_iseq *iseq = kind == KIND_C ? NULL : event->frame->iseq;
    size_t age = ruby_age() << 2 | kind;
    struct cached *entry =
        &cache[probe_table_home((uintptr_t)iseq + event->owner + event->id) % CACHE_SIZE];
    if (LIKELY(entry->iseq == iseq && entry->owner == event->owner && entry->id == event->id &&
               entry->age == age && (!entry->receiver || entry->receiver == class_of(event->self))))
        return entry->found;
    *entry = (struct cached){iseq, event->owner, 0, event->id, age, ruby_rehearsed};
    if (!ruby_rehearsed) {
        probe_charge(thread);
        look_up(entry, event, kind);
    }
    return entry->found;
}
