/* Each object inside another has a spelling of its own, so a change costs only the objects on the
 * way to it. When one is finished, its guards leave the stack, and the outer object gets one of
 * these in their place:
 *
 * - a link to the spelling that was kept, whose guards are checked in turn;
 * - a hole, if the guards fell short, as they do for a date or a set. A hole is checked by spelling
 *   that object again and comparing hashes.
 *
 * Spelling also makes secrets known. One that is kept taught nothing new, or its age would have
 * passed; and while the age lasts, doing it again would teach nothing either. */
#include "probes/runtimes/shared/spellings.h"

#include "base/hash.h"

enum {
    SLOTS = 1 << 13,
    ARENA_SIZE = 2 << 20,
    ARENA_SPARE = 128 << 10, /* with less left, it is emptied before the next value */
    STACK_MOST = 4096,
    GUARDS_LEAST = 8, /* with fewer, an object is spelled as soon as it is found */
};

/* Where in a value an object is spelled, which decides how much of it is. */
struct setting {
    uint16_t depth, start, is_full, unused;
};

/* Its guards follow, those of words first, and then its text. */
struct spelling {
    script_value value;
    uint64_t age, checked_in;
    struct setting setting;
    uint16_t word_count, guard_count, size;
    bool is_cut, is_stale;
};

/* These take the place of a guard's address. A hole's next guard has its setting and its hash. */
enum {
    GUARD_LINK = 1,
    GUARD_HOLE,
};

static struct spellings {
    struct guard_stack stack;
    uint64_t age;   /* the speller's, as the outermost object was begun */
    uint64_t round; /* within one, no object changes and no address is used again */
    size_t used;
    uint32_t slots[SLOTS]; /* offsets in the arena, or 0 */
    struct guard guards[STACK_MOST];
    _Alignas(struct spelling) char arena[ARENA_SIZE];
} * kept;

/* Whoever finds it so does without. */
static atomic_bool is_taken;

PROBE_LOCAL struct guard_stack *guard_stack;

static struct guard *guards_of(const struct spelling *spelling)
{
    return (struct guard *)(spelling + 1);
}

static uint64_t age_now(void)
{
    return kept->age + probe_secrets_age;
}

static struct setting setting_of(const struct value_text *out, int depth)
{
    return (struct setting){(uint16_t)depth, (uint16_t)out->size, out->is_full, 0};
}

static uint32_t *slot_for(script_value value, struct setting setting)
{
    uint64_t hash = hash_fold(0x9e3779b97f4a7c15U, value, 2U * setting.depth + setting.is_full);
    return &kept->slots[hash % SLOTS];
}

static void push(uintptr_t kind, uintptr_t word)
{
    struct guard_stack *stack = &kept->stack;
    if (stack->top < stack->end)
        *stack->top++ = (struct guard){(const uintptr_t *)kind, word};
    else
        stack->falls_short = true;
}

static uint64_t hash_since(const struct value_text *out, struct setting setting)
{
    return out->size == setting.start
               ? 0
               : name_hash(out->text + setting.start, out->size - setting.start);
}

/* Apart, so that only a hole takes this much stack. */
static __attribute__((noinline)) bool hole_holds(const struct speller *speller,
                                                 const struct guard *hole)
{
    struct setting setting;
    memcpy(&setting, &hole[1].at, sizeof setting);
    struct value_text text;
    text.size = setting.start;
    text.is_full = setting.is_full;
    struct guard_stack before = kept->stack;
    uint64_t age = age_now();
    spelling_add(speller, &text, hole->word, setting.depth);
    kept->stack = before;
    bool is_same = probe_words_are_idle() && speller->age() + probe_secrets_age == age &&
                   hash_since(&text, setting) == hole[1].word;
    probe_begin_words();
    return is_same;
}

static bool words_hold(const struct guard *guard, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(*guard[i].at != guard[i].word))
            return false;
    return true;
}

/* An object may be reached many times in one round, and is checked once. */
static bool guards_hold(const struct speller *speller, struct spelling *spelling)
{
    if (spelling->checked_in == kept->round)
        return !spelling->is_stale;
    const struct guard *guard = guards_of(spelling), *end = guard + spelling->guard_count;
    bool holds = !spelling->is_stale && words_hold(guard, spelling->word_count);
    for (guard += spelling->word_count; holds && guard < end; guard++)
        holds = (uintptr_t)guard->at == GUARD_LINK
                    ? guards_hold(speller, (struct spelling *)guard->word)
                    : hole_holds(speller, guard++);
    spelling->checked_in = kept->round;
    spelling->is_stale = !holds;
    return holds;
}

/* One that was not cut is the same wherever it fits. */
static bool suits(const struct spelling *spelling, struct setting setting)
{
    if (spelling->setting.depth != setting.depth || spelling->setting.is_full != setting.is_full)
        return false;
    return setting.is_full ||
           (spelling->is_cut ? spelling->setting.start == setting.start
                             : setting.start + spelling->size <= VALUE_TEXT_MOST);
}

static bool recall(const struct speller *speller, struct value_text *out, script_value value,
                   struct setting setting)
{
    uint32_t offset = *slot_for(value, setting);
    struct spelling *spelling = (void *)(kept->arena + offset);
    if (!offset || spelling->value != value || spelling->age != age_now() ||
        !suits(spelling, setting) || !guards_hold(speller, spelling))
        return false;
    probe_copy(out->text + out->size, guards_of(spelling) + spelling->guard_count, spelling->size);
    out->size += spelling->size;
    out->is_full |= spelling->is_cut;
    push(GUARD_LINK, (uintptr_t)spelling);
    return true;
}

/* No word is reached through an inner object, so words can be checked first, which finds most
 * changes soonest. Gives how many they are. */
static size_t copy_words_first(struct guard *copy, struct guard *first, const struct guard *end)
{
    struct guard *other = first;
    size_t count = 0;
    for (const struct guard *guard = first; guard < end; guard++) {
        if (LIKELY((uintptr_t)guard->at > GUARD_HOLE)) {
            copy[count++] = *guard;
            continue;
        }
        if ((uintptr_t)guard->at == GUARD_HOLE)
            *other++ = *guard++;
        *other++ = *guard;
    }
    memcpy(copy + count, first, (size_t)(other - first) * sizeof *first);
    return count;
}

/* With no room, the guards stay where they are. */
static void keep(struct spelling head, struct guard *first, const struct value_text *out)
{
    head.guard_count = (uint16_t)(kept->stack.top - first);
    head.size = (uint16_t)(out->size - head.setting.start);
    head.is_cut = out->is_full;
    size_t size = sizeof head + head.guard_count * sizeof *first + (head.size + 7U) / 8 * 8;
    if (size > ARENA_SIZE - kept->used)
        return;
    struct spelling *spelling = (void *)(kept->arena + kept->used);
    head.word_count = (uint16_t)copy_words_first(guards_of(spelling), first, kept->stack.top);
    head.checked_in = kept->round;
    *spelling = head;
    probe_copy(guards_of(spelling) + head.guard_count, out->text + head.setting.start, head.size);
    *slot_for(head.value, head.setting) = (uint32_t)kept->used;
    kept->used += size;
    kept->stack.top = first;
    push(GUARD_LINK, (uintptr_t)spelling);
}

static void push_hole(script_value value, struct setting setting, const struct value_text *out)
{
    uintptr_t packed;
    _Static_assert(sizeof packed == sizeof setting, "it takes the place of an address");
    memcpy(&packed, &setting, sizeof packed);
    if (kept->stack.end - kept->stack.top < 2) {
        kept->stack.falls_short = true;
        return;
    }
    push(GUARD_HOLE, value);
    push(packed, hash_since(out, setting));
}

static void add_guarded(const struct speller *speller, struct value_text *out, script_value value,
                        int depth)
{
    struct spelling head = {value, age_now(), .setting = setting_of(out, depth)};
    bool was_idle = probe_words_are_idle();
    /* What is not guarded may have been made just to be spelled, as an array's shape is. */
    kept->round += kept->stack.falls_short;
    if (was_idle && depth < NESTING_MOST && recall(speller, out, value, head.setting))
        return;
    struct guard_stack *stack = &kept->stack, outer = *stack;
    stack->subject = value;
    stack->falls_short = false;
    speller->spell(out, value, depth);
    bool fell_short = stack->falls_short;
    stack->subject = outer.subject;
    stack->falls_short = outer.falls_short;
    /* Amid the words of a command, it is spelled by what came before it too. */
    if (!was_idle || !probe_words_are_idle()) {
        stack->falls_short |= fell_short;
    } else if (fell_short) {
        stack->top = outer.top;
        push_hole(value, head.setting, out);
    } else if (depth < NESTING_MOST && stack->top - outer.top >= GUARDS_LEAST) {
        keep(head, outer.top, out);
    }
}

static bool begin_value(const struct speller *speller)
{
    if (!probe_current || probe_current->wants_text ||
        atomic_exchange_explicit(&is_taken, true, memory_order_acquire))
        return false;
    /* With no memory, it stays taken. */
    if (!kept && !(kept = probe_map(sizeof *kept)))
        return false;
    if (!kept->used || kept->used > ARENA_SIZE - ARENA_SPARE) {
        memset(kept->slots, 0, sizeof kept->slots);
        kept->used = sizeof(struct spelling);
    }
    kept->age = speller->age();
    kept->round++;
    kept->stack = (struct guard_stack){kept->guards, .end = kept->guards + STACK_MOST};
    guard_stack = &kept->stack;
    return true;
}

void spelling_add(const struct speller *speller, struct value_text *out, script_value value,
                  int depth)
{
    if (guard_stack) {
        add_guarded(speller, out, value, depth);
    } else if (begin_value(speller)) {
        add_guarded(speller, out, value, depth);
        guard_stack = NULL;
        atomic_store_explicit(&is_taken, false, memory_order_release);
    } else {
        speller->spell(out, value, depth);
    }
}
