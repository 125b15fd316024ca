/* --vars. The names of a frame's variables, from its compiled code; see vm_core.h. */
#include "base/words.h"
#include "probes/runtimes/ruby/changes.h"
#include "probes/unwind/memory.h"

enum {
    BODY_WORDS = 36,
    SLOTS_MOST = 512,
};

/* In words from the start of a body; 0 if they were not found. */
static struct {
    size_t names, outermost;
} offsets;

static struct cached cache[CACHE_SIZE];
static struct probe_table chosen,
    known; /* by code_key, and by a hash of all that is said of each */

/* A method is its own outermost code, and has its names a few words before that. */
void layouts_start(const struct rb_iseq *example, const char *first_name)
{
    const uintptr_t *body = example ? (const uintptr_t *)example->body : NULL;
    uintptr_t first;
    for (size_t i = 4; body && i < BODY_WORDS && !offsets.outermost; i++)
        for (size_t names = i - 3; body[i] == (uintptr_t)example && names >= i - 4 && names;
             names--)
            if (memory_word(body[names], &first) && first == ruby.rb_intern(first_name))
                offsets = (__typeof__(offsets)){names, i};
    if (!offsets.outermost)
        probe_notice("Ruby programs whose variables could not be read", NULL);
}

static const void *word_of_body(const struct rb_iseq *iseq, size_t offset)
{
    return ((const void *const *)iseq->body)[offset];
}

/* The code whose variables it shares; or NULL. */
const struct rb_iseq *parent_of(const struct rb_iseq *iseq)
{
    return iseq->body->type == ISEQ_BLOCK || is_handler(iseq)
               ? word_of_body(iseq, offsets.outermost - 1)
               : NULL;
}

/* The classes of a file go with its top level. */
static uint32_t first_line_of(const struct rb_iseq *iseq)
{
    bool is_called = iseq->body->type == ISEQ_METHOD || iseq->body->type == ISEQ_BLOCK;
    return is_called ? (uint32_t)integer_of(ruby.rb_iseq_first_lineno(iseq)) : 0;
}

static uint64_t code_key(const struct rb_iseq *iseq, const char *path)
{
    return probe_hash(first_line_of(iseq), path);
}

void layouts_choose(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    probe_table_put(&chosen, code_key(iseq, path_of(iseq, path)), true);
    ruby_compilations++;
}

static bool is_chosen(const struct rb_iseq *iseq, const char *path)
{
    while (iseq && !probe_table_get(&chosen, code_key(iseq, path)))
        iseq = parent_of(iseq);
    return iseq;
}

struct child_search {
    const struct rb_iseq *parent;
    bool has_block;
};

static bool has_block(const struct rb_iseq *iseq);

static void note_child(rb_value held, void *context)
{
    struct child_search *search = context;
    const struct rb_iseq *child = (const struct rb_iseq *)held;
    if (is_internal(held, INTERNAL_ISEQ) && child->body && parent_of(child) == search->parent)
        search->has_block |= !is_handler(child) || has_block(child);
}

static bool has_block(const struct rb_iseq *iseq)
{
    struct child_search search = {iseq, false};
    ruby.rb_objspace_reachable_objects_from((rb_value)iseq, note_child, &search);
    return search.has_block;
}

/* NULL for one of the interpreter's, such as that of `*` or of a rescued exception. */
static const char *name_of(const struct rb_iseq *iseq, uint32_t index)
{
    struct bytes name = id_text(((const rb_id *)word_of_body(iseq, offsets.names))[index]);
    return name.size && is_word_byte(*name.data)
               ? name_interned((struct text){name.data, name.size})
               : NULL;
}

static void mark_parameters(struct layout *layout, const struct rb_iseq *iseq)
{
    rb_value parameters = ruby.rb_iseq_parameters(iseq, 0);
    for (long i = 0; i < array_size(parameters); i++) {
        rb_value parameter = ruby.rb_ary_entry(parameters, i);
        for (int slot = 0; slot < layout->count; slot++)
            layout->slots[slot].is_parameter |=
                layout->slots[slot].name && !layout->slots[slot].is_outer &&
                is_named(ruby.rb_ary_entry(parameter, 1), layout->slots[slot].name) &&
                !is_named(ruby.rb_ary_entry(parameter, 0), "block");
    }
}

static struct layout *new_layout(const struct rb_iseq *iseq, size_t count)
{
    struct layout *layout = probe_keep(sizeof *layout + (count + 1) * sizeof *layout->slots);
    if (!layout)
        return NULL;
    layout->unset = print_value(ruby.nil);
    layout->first_line = first_line_of(iseq);
    layout->slots[layout->count++] = (struct slot){name_interned(TEXT("self")), .is_outer = true};
    bool is_shared = has_block(iseq);
    uint16_t depth = 0;
    for (const struct rb_iseq *each = iseq; each; each = parent_of(each), depth++)
        for (uint32_t i = 0, locals = locals_of(each); i < locals; i++)
            layout->slots[layout->count++] =
                (struct slot){name_of(each, i), .is_shared = is_shared || depth, .is_outer = depth,
                              .depth = depth, .offset = local_offset((int)i, (int)locals)};
    mark_parameters(layout, iseq);
    return layout;
}

static __attribute__((noinline)) const struct layout *find_layout(const struct rb_iseq *iseq)
{
    char path[PATH_SIZE];
    const struct statements *statements = statements_of(path_of(iseq, path));
    if (!statements || !offsets.outermost || !is_chosen(iseq, path))
        return NULL;
    uint64_t hash = code_key(iseq, path) + (uintptr_t)statements * iseq->body->size;
    size_t count = 0;
    for (const struct rb_iseq *each = iseq; each; each = parent_of(each), hash = hash * 31 + 1)
        for (uint32_t i = 0; i < locals_of(each); i++, count++)
            hash = probe_hash(hash, name_of(each, i));
    struct layout *layout = (struct layout *)probe_table_get(&known, hash | 1);
    if (!layout && count <= SLOTS_MOST && (layout = new_layout(iseq, count))) {
        layout->statements = statements;
        layout->lines = file_lines_of(path);
        probe_table_put(&known, hash | 1, (uintptr_t)layout);
    }
    return layout;
}

const struct layout *layout_of(const struct rb_iseq *iseq)
{
    struct cached *entry = &cache[probe_table_home((uintptr_t)iseq) % CACHE_SIZE];
    size_t age = ruby_age();
    if (UNLIKELY(entry->iseq != iseq || entry->age != age))
        *entry = (struct cached){.iseq = iseq,
                                 .age = age,
                                 .found = iseq->body->type == ISEQ_EVAL ? NULL : find_layout(iseq)};
    return entry->found;
}
