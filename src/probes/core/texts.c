#include "probes/core/texts.h"

#include "probes/core/internal.h"

/* A spelling has room for only the start of a long string, so the whole of one waits here. */
struct probe_texts {
    bool is_brief;   /* no rule asks for the other arguments */
    bool has_first;  /* it has been recorded */
    bool masks_rest; /* the value being spelled is SQL that names a secret */
    const struct value_text *owner;
    size_t from, to; /* the part of the owner that `whole` takes the place of */
    size_t whole_size;
    char whole[TEXT_MOST + 12];
    struct masked_text masked;
};

void texts_begin(struct probe_thread *thread, probe_function function)
{
    probe_begin_words();
    if (function & FUNCTION_TEXT && !thread->texts)
        thread->texts = probe_map(sizeof *thread->texts);
    struct probe_texts *texts = thread->texts;
    if (!(thread->wants_text = function & FUNCTION_TEXT && texts))
        return;
    texts->is_brief = function & FUNCTION_BRIEF;
    texts->has_first = texts->masks_rest = false;
    texts->owner = NULL;
}

void texts_close(struct probe_thread *thread)
{
    if (thread->texts)
        probe_unmap(thread->texts, sizeof *thread->texts);
}

static void add_whole(struct probe_texts *texts, const char *bytes, size_t size)
{
    memcpy(texts->whole + texts->whole_size, bytes, size);
    texts->whole_size += size;
}

static void keep_whole(struct probe_texts *texts, char quote, bool was_cut)
{
    const char *at = texts->masked.text, *end = at + texts->masked.size;
    texts->whole_size = 0;
    add_whole(texts, &quote, 1);
    /* A character that has begun is finished. */
    for (; at < end && texts->whole_size < TEXT_MOST + ((*at & 0xc0) == 0x80 ? 4 : 0); at++) {
        struct value_text one;
        value_text_start(&one);
        if ((unsigned char)*at < ' ' || *at == 0x7f || *at == '\\' || *at == quote)
            format_escape(&one, (unsigned char)*at);
        else
            format_bytes(&one, at, 1);
        add_whole(texts, one.text, one.size);
    }
    if (at < end || was_cut)
        add_whole(texts, ELLIPSIS, sizeof ELLIPSIS - 1);
    add_whole(texts, &quote, 1);
}

static bool holds_known_secret(const struct masked_text *masked)
{
    for (size_t at = 0; at < masked->size; at += STRING_MOST)
        if (probe_holds_secret(masked->text + at, masked->size - at))
            return true;
    return false;
}

void texts_format(struct probe_thread *thread, struct value_text *out, const char *text,
                  size_t size, char quote)
{
    struct probe_texts *texts = thread->texts;
    struct masked_text *masked = &texts->masked;
    text_mask(probe_masker(), text, size, masked);
    texts->masks_rest |= masked->names_secret;
    if (!masked->is_sql)
        probe_remember_query(text, size);
    if (holds_known_secret(masked)) {
        format_text(out, MASKED);
        return;
    }
    size_t from = out->size;
    bool was_full = out->is_full;
    format_in_quotes(out, masked->text, masked->size, quote);
    if (texts->owner || was_full || (masked->size <= STRING_MOST && size <= TEXT_MOST))
        return;
    texts->owner = out;
    texts->from = from;
    texts->to = out->size;
    keep_whole(texts, quote, size > sizeof masked->text);
}

bool texts_keep_argument(struct probe_thread *thread, const char *name)
{
    struct probe_texts *texts = thread->texts;
    bool is_receiver = !strcmp(name, "self") || !strcmp(name, "this") || !strcmp(name, "cls");
    bool is_kept = !texts->is_brief || !texts->has_first;
    texts->has_first |= !is_receiver;
    return is_kept;
}

size_t texts_copy(struct probe_thread *thread, const struct value_text *value, bool is_result,
                  char *room)
{
    struct probe_texts *texts = thread->texts;
    bool is_spliced = texts->owner == value && texts->to <= value->size;
    texts->owner = NULL;
    thread->secret_argument |= texts->masks_rest && !is_result;
    /* Of a response such as [200, headers, body], the status is enough. */
    if (is_result && texts->is_brief && value->size && *value->text == '[') {
        size_t size = 1;
        while (size < value->size && value->text[size] >= '0' && value->text[size] <= '9')
            size++;
        const char *rest = size > 1 ? ", " ELLIPSIS "]" : ELLIPSIS "]";
        return (size_t)(stpcpy(mempcpy(room, value->text, size), rest) - room);
    }
    char *end = mempcpy(room, value->text, is_spliced ? texts->from : value->size);
    if (is_spliced)
        end = mempcpy(mempcpy(end, texts->whole, texts->whole_size), value->text + texts->to,
                      value->size - texts->to);
    return (size_t)(end - room);
}
