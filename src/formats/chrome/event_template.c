#include "formats/chrome/event_template.h"

#include "formats/chrome/words.h"

enum {
    /* Templates cost more to cut than to do without, if they keep replacing each other. */
    MISSES_A_CUT = 16,
    /* Of the stretch after the name, and of words read at its end. */
    MARGIN = LONGEST_STRETCH + 32
};

typedef unsigned char vector __attribute__((vector_size(16)));

bool is_plain_call(const struct chrome_event *event)
{
    const unsigned plain_keys = 1 << CHROME_PH | 1 << CHROME_TS | 1 << CHROME_DUR |
                                1 << CHROME_PID | 1 << CHROME_TID | 1 << CHROME_NAME |
                                1 << CHROME_CAT;
    bool has_duration = event->present >> CHROME_DUR & 1;
    return !(event->present & ~plain_keys) && is_call_phase(chrome_phase(event)) &&
           event->time != UNKNOWN && (!has_duration || event->duration != UNKNOWN);
}

static void cut_stretch(struct stretch *stretch, struct text text)
{
    stretch->size = text.size;
    memset(stretch->span, 0xff, sizeof stretch->span);
    memset(stretch->span, 0, text.size);
    memcpy(stretch->low, text.data, text.size);
}

static void allow(struct stretch *stretch, size_t offset, char low, char high)
{
    stretch->low[offset] = (unsigned char)low;
    stretch->span[offset] = (unsigned char)(high - low);
}

/* Lets the digits of a number vary. Whatever is no such number must stay as it is. */
static void cut_hole(struct stretch *stretch, struct hole *hole, struct text value, bool is_time)
{
    size_t digits = 0;
    while (digits < value.size && is_digit(value.data[digits]))
        digits++;
    hole->size = (uint8_t)(is_time ? digits : value.size);
    hole->decimals = (uint8_t)(is_time && digits < value.size ? value.size - digits - 1 : 0);
    for (size_t i = 0; i < value.size && (is_time || digits == value.size); i++)
        if (i != digits)
            allow(stretch, hole->offset + i, !i && digits > 1 ? '1' : '0', '9');
}

static void move_to_front(struct event_templates *event_templates, size_t place)
{
    uint8_t moved = event_templates->order[place];
    for (; place; place--)
        event_templates->order[place] = event_templates->order[place - 1];
    event_templates->order[0] = moved;
}

void event_template_learn(struct event_templates *event_templates, const struct chrome_event *event,
                          const char *next)
{
    struct text name = chrome_get(event, CHROME_NAME);
    bool has_name = json_is(name, '"');
    struct text texts[] = {text_between(event->start, has_name ? name.data + 1 : event->start),
                           text_between(has_name ? name.data + name.size - 1 : event->start, next)};
    if (event_templates->misses++ % MISSES_A_CUT ||
        (name.size && (!has_name || text_find(name, TEXT("\\")))) ||
        MAX(texts[0].size, texts[1].size) > LONGEST_STRETCH)
        return;
    if (event_templates->count < EVENT_TEMPLATES) {
        event_templates->order[event_templates->count] = (uint8_t)event_templates->count;
        event_templates->count++;
    }
    move_to_front(event_templates, event_templates->count - 1);
    struct event_template *event_template = &event_templates->all[event_templates->order[0]];
    *event_template = (struct event_template){0};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cut_stretch(&event_template->stretches[i], texts[i]);
    for (enum chrome_key key = 0; key < CHROME_NAME; key++) {
        struct text value = chrome_get(event, key);
        if (!value.size)
            continue;
        struct hole *hole = &event_template->holes[key];
        hole->stretch = value.data > texts[1].data;
        hole->offset = (uint8_t)(value.data - texts[hole->stretch].data);
        if (key == CHROME_PH)
            allow(&event_template->stretches[hole->stretch], ++hole->offset, 'B', 'X');
        else
            cut_hole(&event_template->stretches[hole->stretch], hole, value,
                     key == CHROME_TS || key == CHROME_DUR);
    }
}

static inline vector vector_at(const void *at)
{
    vector bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static inline bool fits(const struct stretch *stretch, const char *at)
{
    vector outside = {0};
    for (size_t i = 0; i < stretch->size; i += sizeof outside)
        outside |= (vector)(vector_at(at + i) - vector_at(stretch->low + i) >
                            vector_at(stretch->span + i));
    uint64_t words[2];
    memcpy(words, &outside, sizeof words);
    return !(words[0] | words[1]);
}

static inline struct text text_in(const char *const *stretches, struct hole hole)
{
    return (struct text){stretches[hole.stretch] + hole.offset, hole.size};
}

/* Gives false if it is out of range. */
static inline bool read_time(const char *const *stretches, struct hole hole, int64_t *time)
{
    const char *at = text_in(stretches, hole).data;
    int first = hole.size > 8 ? hole.size - 8 : 0;
    uint64_t digits =
        add_digits(first ? add_digits(0, at, first) : 0, at + first, hole.size - first);
    if (digits >= MAX_TIME / 1000)
        return false;
    *time = as_nanoseconds(hole.decimals ? add_digits(digits, at + hole.size + 1, hole.decimals)
                                         : digits,
                           hole.decimals);
    return true;
}

const char *event_template_take(struct event_templates *event_templates, const char *at,
                                const char *end, struct plain_call *call)
{
    if (end - at < LONGEST_STRETCH + MARGIN)
        return NULL;
    for (size_t place = 0; place < event_templates->count; place++) {
        const struct event_template *event_template =
            &event_templates->all[event_templates->order[place]];
        const struct stretch *head = &event_template->stretches[0],
                             *tail = &event_template->stretches[1];
        if (!fits(head, at))
            continue;
        const char *name = at + head->size;
        const char *stretches[] = {at, head->size ? plain_string_end(name, end - MARGIN) : at};
        if (!stretches[1] || !fits(tail, stretches[1]))
            continue;
        const struct hole *holes = event_template->holes;
        call->phase = *text_in(stretches, holes[CHROME_PH]).data;
        call->pid = text_in(stretches, holes[CHROME_PID]);
        call->tid = text_in(stretches, holes[CHROME_TID]);
        call->name = head->size ? text_between(name - 1, stretches[1] + 1) : NO_TEXT;
        call->duration = UNKNOWN;
        if (!is_call_phase(call->phase) || !read_time(stretches, holes[CHROME_TS], &call->time) ||
            (holes[CHROME_DUR].size && !read_time(stretches, holes[CHROME_DUR], &call->duration)))
            return NULL;
        if (place)
            move_to_front(event_templates, place);
        return stretches[1] + tail->size;
    }
    return NULL;
}
