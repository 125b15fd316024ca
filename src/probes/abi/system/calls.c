#include "probes/abi/system/calls.h"

#include <errno.h>

enum {
    FIRST_FETCH = 256
};

#define CUT TEXT("…")

void phrase_add(struct phrase *phrase, struct text text)
{
    size_t whole = phrase->room - CUT.size, left = whole - phrase->size;
    if (phrase->size > whole || !text.size)
        return;
    memmove(phrase->data + phrase->size, text.data, text.size < left ? text.size : left);
    if (text.size > left)
        memcpy(phrase->data + whole, CUT.data, CUT.size);
    phrase->size = text.size > left ? phrase->room : phrase->size + text.size;
}

void phrase_add_number(struct phrase *phrase, const char *before, long number)
{
    char digits[24], *end = digits + sizeof digits, *at = end;
    unsigned long rest = number < 0 ? -(unsigned long)number : (unsigned long)number;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    phrase_add(phrase, text_of(before));
    phrase_add(phrase, text_between(at, end));
}

const char *phrase_string(struct phrase *phrase)
{
    phrase->data[phrase->size] = '\0';
    return phrase->data;
}

void draft_begin(struct system_draft *draft, const struct system_source *source,
                 enum system_kind kind, const char *operation)
{
    draft->source = source;
    draft->head = (struct raw_system){0};
    draft->kind = kind;
    draft->operation = operation;
    draft->error = (struct phrase){draft->texts, .room = SYSTEM_WORD_MOST};
    draft->detail = (struct phrase){draft->texts + SYSTEM_WORD_MOST, .room = SYSTEM_DETAIL_MOST};
    draft->target =
        (struct phrase){draft->detail.data + SYSTEM_DETAIL_MOST, .room = SYSTEM_TARGET_MOST};
}

struct system_event draft_event(const struct system_draft *draft)
{
    return (struct system_event){draft->kind,
                                 text_of(draft->operation),
                                 {draft->target.data, draft->target.size},
                                 {draft->error.data, draft->error.size},
                                 {draft->detail.data, draft->detail.size}};
}

bool kernel_has_read(long result)
{
    return result >= 0 || result == -ENOENT || result == -EEXIST || result == -EACCES ||
           result == -ELOOP || result == -EISDIR || result == -ENOTEMPTY;
}

struct text draft_read(struct system_draft *draft, uintptr_t address, bool was_read)
{
    const struct system_source *source = draft->source;
    if (!address || (was_read && !source->tid))
        return text_of((const char *)address);
    size_t size = source->fetch(source, draft->word, address, FIRST_FETCH);
    if (size == FIRST_FETCH && !memchr(draft->word, '\0', size))
        size = source->fetch(source, draft->word, address, sizeof draft->word);
    return size ? (struct text){draft->word, strnlen(draft->word, size)} : NO_TEXT;
}

static void add_piece(void *phrase, struct text piece)
{
    phrase_add(phrase, piece);
}

struct command_words draft_words(struct system_draft *draft, struct phrase *phrase)
{
    return (struct command_words){draft->source->masker, draft->source->known, &draft->masked,
                                  add_piece, .context = phrase};
}

/* A program may try a URL or a password as the name of a file or a host. */
void draft_add_name(struct system_draft *draft, struct phrase *phrase, struct text name)
{
    const struct known *known = draft->source->known;
    if (name.size && (memchr(name.data, ':', name.size) || memchr(name.data, '=', name.size) ||
                      (known && known_is_in(known, name.data, name.size)))) {
        struct command_words words = draft_words(draft, phrase);
        command_words_add_masked(&words, name);
    } else {
        phrase_add(phrase, name);
    }
}

static system_describer *describer_of(long number)
{
    switch (number) {
    case SYS_connect:
    case SYS_bind:
        return describe_address;
    case SYS_listen:
        return describe_listen;
    case SYS_execve:
    case SYS_execveat:
        return describe_failed_exec;
    case SYS_wait4:
        return describe_wait;
    case SYS_waitid:
        return describe_waitid;
    case SYS_kill:
    case SYS_rt_sigqueueinfo:
    case SYS_pidfd_send_signal:
        return describe_kill;
    default:
        return files_have_call(number) ? describe_file : NULL;
    }
}

bool system_call_matters(long number)
{
    return number == SYS_getsockopt || describer_of(number);
}

bool system_describe(struct system_draft *draft, const struct system_source *source,
                     const kernel_request request, long result)
{
    system_describer *describer = describer_of(request[0]);
    draft_begin(draft, source, SYSTEM_FILE, NULL);
    draft->head.error = result < 0 ? (int32_t)-result : 0;
    return describer && describer(draft, request, result);
}
