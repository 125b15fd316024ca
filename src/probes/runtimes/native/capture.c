/* Runs a plan's steps. Any pointer of the program's may be wrong. */
#include "probes/core/internal.h"
#include "probes/core/value_text.h"
#include "probes/runtimes/native/entries.h"
#include "probes/unwind/heap.h"
#include "probes/unwind/memory.h"

enum {
    /* More than is shown, so that a secret which begins in that part is still known. */
    STRING_READ = 256,
    WINDOW_SIZE = STRING_READ,
};
_Static_assert((int)STRING_MOST < PLAN_STRING_MOST, "a string that is cut is known by its length");

struct capture {
    struct probe_thread *thread;
    struct call_state state;
    unsigned char *out;
    bool is_masking, names_secret, took_case;
    uint64_t length;
    /* The latest bytes that the kernel was asked for. */
    uintptr_t window_start;
    size_t window_size;
    char window[WINDOW_SIZE];
};

/* Up to `*size` bytes at an address, which become fewer if no more can be read. */
static const char *view(struct capture *capture, uintptr_t address, size_t *size)
{
    uintptr_t into = address - capture->window_start;
    if (UNLIKELY(capture->state.stack < known_stack.low || !known_stack.high))
        memory_extend_stack(capture->state.stack);
    size_t readable = memory_readable(address);
    if (LIKELY(readable >= *size) || heap_hold(address) >= *size)
        return (const char *)address;
    if (into < capture->window_size && *size <= capture->window_size - into)
        return capture->window + into;
    probe_charge(capture->thread);
    capture->window_start = address;
    capture->window_size = memory_fetch(capture->window, address, WINDOW_SIZE);
    *size = *size < capture->window_size ? *size : capture->window_size;
    return capture->window;
}

/* The C library's memcpy may be a sanitizer's, which would object to some of these reads. */
static inline void copy(void *to, const void *from, size_t size)
{
    if (size == 8)
        __builtin_memcpy(to, from, 8);
    else if (size == 4)
        __builtin_memcpy(to, from, 4);
    else
        for (size_t i = 0; i < size; i++)
            ((char *)to)[i] = ((const volatile char *)from)[i];
}

static uintptr_t address_of(const struct capture *capture, const struct plan_step *step,
                            uintptr_t object)
{
    return (step->source == FROM_STACK ? capture->state.stack : object) + (uintptr_t)step->at;
}

static inline bool load(struct capture *capture, const struct plan_step *step, uintptr_t object,
                        void *to, size_t size)
{
    size_t got = size;
    const void *from = &step->at;
    if (step->source == FROM_REGISTERS)
        from = (const char *)capture->state.registers + step->at;
    else if (step->source == FROM_STACK || step->source == FROM_OBJECT)
        from = view(capture, address_of(capture, step, object), &got);
    if (step->source == FROM_X87)
        machine_read_x87(to);
    else if (got == size)
        copy(to, from, size);
    return got == size;
}

/* In whole words, which is quickest, with zeros after its end. */
static inline void give_bytes(struct capture *capture, char *text, size_t size)
{
    __builtin_memset(text + size, 0, 8);
    *capture->out++ = (unsigned char)size;
    for (size_t at = 0; at < size; at += 8)
        __builtin_memcpy(capture->out + at, text + at, 8);
    recent_add(capture->thread, (char *)capture->out, size);
    capture->out += size;
}

static inline size_t copy_text(char *to, const char *from, size_t size, bool ends_at_nul)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t length = 0;
    for (uint64_t word; length + sizeof word <= size; length += sizeof word) {
        __builtin_memcpy(&word, from + length, sizeof word);
        __builtin_memcpy(to + length, &word, sizeof word);
        uint64_t zeros = (word - ones) & ~word & ones << 7;
        if (zeros && ends_at_nul)
            return length + (size_t)__builtin_ctzll(zeros) / 8;
    }
    while (length < size && ((to[length] = ((const volatile char *)from)[length]) || !ends_at_nul))
        length++;
    return length;
}

static bool gives_nothing(const struct capture *capture, const struct plan_step *step)
{
    return capture->is_masking || step->flags & STEP_IS_SECRET;
}

/* The text has at most `size` bytes, and with `ends_at_nul` perhaps fewer. */
static void give_text(struct capture *capture, const struct plan_step *step, const char *text,
                      size_t size, bool ends_at_nul)
{
    char own[STRING_READ];
    size_t length = copy_text(own, text, size, ends_at_nul);
    if (gives_nothing(capture, step)) {
        probe_remember_secret(own, length);
        return;
    }
    if (probe_masks_string(own, length)) {
        *capture->out++ = STRING_MASKED;
        return;
    }
    give_bytes(capture, own, length < PLAN_STRING_MOST ? length : PLAN_STRING_MOST);
    if (step->flags & STEP_MAY_NAME_SECRET && probe_names_secret(own, length))
        capture->is_masking = capture->names_secret = true;
}

static void give_string(struct capture *capture, const struct plan_step *step, uintptr_t address,
                        uint64_t length)
{
    bool ends_at_nul = step->kind == STEP_C_STRING || step->kind == STEP_BOUNDED_STRING;
    size_t wanted = length < STRING_READ ? length : STRING_READ, size = wanted;
    const char *text = address && wanted ? view(capture, address, &size) : "";
    bool is_readable = size == wanted || (ends_at_nul && memchr(text, 0, size));
    if (address ? is_readable : !length)
        give_text(capture, step, text, size, ends_at_nul);
    else if (!gives_nothing(capture, step))
        *capture->out++ = address ? STRING_UNREADABLE : STRING_NULL;
}

static bool take_string(struct capture *capture, const struct plan_step *step, uintptr_t object)
{
    uint64_t words[STRING_READ / sizeof(uint64_t)];
    size_t size = step->kind == STEP_CHARACTERS      ? step->size
                  : step->kind == STEP_LIBCXX_STRING ? 3 * sizeof *words
                                                     : sizeof *words;
    size = size < sizeof words ? size : sizeof words;
    words[0] = 0;
    if (!load(capture, step, object, words, size))
        return false;
    /* libc++ keeps a short string in place, after its size; the lowest bit tells which it is. */
    size_t short_size = (words[0] & 0xff) >> 1;
    if (step->kind == STEP_CHARACTERS)
        give_text(capture, step, (char *)words, size, true);
    else if (step->kind != STEP_LIBCXX_STRING)
        give_string(capture, step, words[0],
                    step->kind == STEP_C_STRING ? UINT64_MAX : capture->length);
    else if (words[0] & 1)
        give_string(capture, step, words[2], words[1]);
    else
        give_text(capture, step, (char *)words + 1, short_size < size ? short_size : size - 1,
                  false);
    return true;
}

/* The log must stay zero beyond its last record. */
static void take_back(struct capture *capture, unsigned char *to)
{
    memset(to, 0, (size_t)(capture->out - to));
    recent_drop(capture->thread, to, (size_t)(capture->out - to));
    capture->out = to;
}

static bool run(struct capture *capture, const struct plan_step *step, size_t count,
                uintptr_t object);

/* Runs the steps inside this one on each of `count` objects, if there are any. */
static void run_inside(struct capture *capture, const struct plan_step *step, uintptr_t first,
                       size_t count, enum following outcome)
{
    unsigned char *given = gives_nothing(capture, step) ? NULL : capture->out++;
    if (given && step->kind == STEP_ITEMS)
        *capture->out++ = (unsigned char)count;
    unsigned char *inside = capture->out;
    for (size_t i = 0; i < count && outcome != FOLLOWED_UNREADABLE; i++) {
        if (!run(capture, step + 1, step->size, first + i * step->item_size)) {
            take_back(capture, inside);
            outcome = FOLLOWED_UNREADABLE;
        }
    }
    if (given)
        *given = (unsigned char)outcome;
}

static void take_case(struct capture *capture, const struct plan_step *step, uintptr_t object,
                      uint64_t tag)
{
    uint64_t mask =
        step->item_size < sizeof tag ? ~(UINT64_MAX << 8 * step->item_size) : UINT64_MAX;
    bool took_earlier = !(step->flags & STEP_IS_FIRST) && capture->took_case;
    bool takes =
        !took_earlier && (step->flags & STEP_IS_DEFAULT || tag == (capture->length & mask));
    run_inside(capture, step, object, takes, takes ? FOLLOWED : FOLLOWED_OTHER_CASE);
    capture->took_case = took_earlier || takes;
}

static bool follow(struct capture *capture, const struct plan_step *step, uintptr_t object)
{
    uintptr_t word = 0;
    if (!load(capture, step, object, &word,
              step->kind == STEP_IF     ? 1
              : step->kind == STEP_CASE ? step->item_size
                                        : sizeof word))
        return false;
    if (step->kind == STEP_FOLLOW) {
        run_inside(capture, step, word, word != 0, word ? FOLLOWED : FOLLOWED_NULL);
    } else if (step->kind == STEP_IF) {
        run_inside(capture, step, object, word != 0, word ? FOLLOWED : FOLLOWED_EMPTY);
    } else if (step->kind == STEP_CASE) {
        take_case(capture, step, object, word);
    } else {
        if (step->flags & STEP_COUNTS)
            capture->length = word + capture->length * step->item_size;
        size_t count = (capture->length - word) / step->item_size;
        run_inside(capture, step, word, count < step->most_items ? count : step->most_items,
                   capture->length < word     ? FOLLOWED_UNREADABLE
                   : count > step->most_items ? FOLLOWED_IN_PART
                                              : FOLLOWED);
    }
    return true;
}

/* False if the object cannot be read. */
static bool run(struct capture *capture, const struct plan_step *step, size_t count,
                uintptr_t object)
{
    for (const struct plan_step *end = step + count; step < end; step++) {
        if (LIKELY(step->kind == STEP_COPY)) {
            if (capture->is_masking)
                continue;
            if (!load(capture, step, object, capture->out, step->size))
                return false;
            capture->out += step->size;
        } else if (step->kind == STEP_FOLLOW || step->kind == STEP_IF || step->kind == STEP_ITEMS ||
                   step->kind == STEP_CASE) {
            if (!follow(capture, step, object))
                return false;
            step += step->size;
        } else if (!(step->kind == STEP_LENGTH
                         ? load(capture, step, object, &capture->length, sizeof capture->length)
                         : take_string(capture, step, object))) {
            return false;
        }
    }
    return true;
}

static inline bool capture_part(struct probe_thread *thread, const struct plan *plan,
                                bool is_result, struct call_state state)
{
    const struct plan_part *part = is_result ? &plan->result : &plan->arguments;
    uint32_t *record = probe_reserve(thread, sizeof *record + part->most_bytes);
    struct capture capture;
    capture.thread = thread;
    capture.state = state;
    capture.out = (unsigned char *)(record + 1);
    capture.is_masking = is_result && probe_result_is_secret(thread);
    capture.names_secret = capture.took_case = false;
    capture.length = capture.window_start = capture.window_size = 0;
    *record =
        (plan->function >> FUNCTION_SHIFT) << VALUES_SHIFT | (is_result ? VALUES_ARE_RESULT : 0);
    if (!run(&capture, plan->steps + part->first, part->count,
             is_result ? thread->stack.top->room : 0))
        *record |= VALUES_ARE_CUT;
    heap_release();
    probe_commit(thread, RAW_VALUES, (size_t)(capture.out - (unsigned char *)record));
    return capture.names_secret;
}

bool capture_arguments(struct probe_thread *thread, const struct plan *plan,
                       struct call_state state)
{
    return capture_part(thread, plan, false, state);
}

void capture_result(struct probe_thread *thread, const struct plan *plan, struct call_state state)
{
    capture_part(thread, plan, true, state);
}
