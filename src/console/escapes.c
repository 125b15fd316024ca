#include "console/escapes.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "base/word.h"

enum {
    BELL = 7,
    CANCEL = 0x18,
    SUBSTITUTE = 0x1a,
    ESCAPE = 0x1b,
    DELETE = 0x7f,
    MAX_PARAMETER = 65535
};

static const struct token no_token = {.kind = TOKEN_NONE};

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < DELETE;
}

static struct token take_ascii(struct text *bytes)
{
    const char *at = bytes->data + 1, *end = bytes->data + bytes->size;
    SKIP_UNTIL(at, end, c, (c < ' ') | (c == (char)DELETE));
    size_t size = (size_t)(at - bytes->data);
    struct token token = {.kind = TOKEN_ASCII, .text = {bytes->data, size}};
    *bytes = text_after(*bytes, size);
    return token;
}

static struct token end_character(struct scanner *scanner)
{
    struct text bytes = {scanner->partial, scanner->partial_size};
    scanner->state = SCAN_TEXT;
    return (struct token){.kind = TOKEN_CHARACTER, .code = utf8_take(&bytes)};
}

static struct token scan_character(struct scanner *scanner, unsigned char byte)
{
    if (scanner->state != SCAN_CHARACTER)
        scanner->partial_size = 0;
    scanner->state = SCAN_CHARACTER;
    scanner->partial[scanner->partial_size++] = (char)byte;
    unsigned char lead = scanner->partial[0];
    size_t size = lead > 0xf4 || lead < 0xc2 ? 1 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    return scanner->partial_size == size ? end_character(scanner) : no_token;
}

static struct token scan_escape(struct scanner *scanner, unsigned char byte)
{
    if (byte < '0') {
        scanner->sequence.intermediate = (char)byte;
        return no_token;
    }
    scanner->state = SCAN_TEXT;
    if (scanner->sequence.intermediate == '(')
        return (struct token){.kind = TOKEN_CHARSET, .code = byte};
    if (scanner->sequence.intermediate)
        return no_token;
    if (byte == '[')
        scanner->state = SCAN_SEQUENCE;
    else if (strchr("]PX^_k", byte))
        scanner->state = SCAN_STRING;
    else
        return (struct token){.kind = TOKEN_ESCAPE, .code = byte};
    return no_token;
}

static struct token scan_sequence(struct scanner *scanner, unsigned char byte)
{
    struct sequence *sequence = &scanner->sequence;
    bool has_room = sequence->count < MAX_PARAMETERS;
    if (byte >= '@') {
        sequence->final = (char)byte;
        sequence->count += has_room;
        scanner->state = SCAN_TEXT;
        return (struct token){.kind = TOKEN_SEQUENCE};
    }
    if (byte < '0') {
        sequence->intermediate = (char)byte;
    } else if (byte > ';') {
        sequence->marker = (char)byte;
    } else if (has_room && byte <= '9') {
        int *parameter = &sequence->parameters[sequence->count];
        *parameter = MIN(*parameter * 10 + (byte - '0'), MAX_PARAMETER);
    } else if (has_room && ++sequence->count < MAX_PARAMETERS && byte == ':') {
        sequence->after_colon |= 1U << sequence->count;
    }
    return no_token;
}

static struct token scan_control(struct scanner *scanner, unsigned char byte)
{
    bool in_string = scanner->state == SCAN_STRING;
    if (byte == ESCAPE) {
        scanner->state = SCAN_ESCAPE;
        scanner->sequence = (struct sequence){0};
        return no_token;
    }
    /* A line end too, so that a stray ESC cannot swallow the output that follows. */
    if (byte == CANCEL || byte == SUBSTITUTE || byte == '\n' || (in_string && byte == BELL))
        scanner->state = SCAN_TEXT;
    if (in_string && byte != '\n')
        return no_token;
    return (struct token){.kind = TOKEN_CONTROL, .code = byte};
}

static struct token scan_byte(struct scanner *scanner, unsigned char byte)
{
    if (byte < ' ' || byte == DELETE)
        return scan_control(scanner, byte);
    if (scanner->state == SCAN_STRING)
        return no_token;
    if (byte > DELETE)
        return scan_character(scanner, byte);
    return scanner->state == SCAN_ESCAPE ? scan_escape(scanner, byte)
                                         : scan_sequence(scanner, byte);
}

struct token scanner_next(struct scanner *scanner, struct text *bytes)
{
    struct token token = no_token;
    while (bytes->size && !token.kind) {
        unsigned char byte = bytes->data[0];
        if (scanner->state == SCAN_TEXT && is_plain(byte))
            return take_ascii(bytes);
        if (scanner->state == SCAN_CHARACTER && (byte & 0xc0) != 0x80)
            return end_character(scanner);
        *bytes = text_after(*bytes, 1);
        token = scan_byte(scanner, byte);
    }
    return token;
}
