#include "tests/support/unit.h"

#include "base/memory.h"
#include "base/unicode.h"
#include "base/units.h"
#include "console/console.h"

/* Lines as text: stderr's start with "2>", and with `shows_segments` each segment is "{call
 * style}text". */
struct result {
    struct buffer text;
    bool shows_segments;
    size_t lines;
};

static void take_line(void *context, const struct console_line *line)
{
    struct result *result = context;
    size_t at = 0;
    if (line->stream == STREAM_STDERR)
        buffer_add(&result->text, TEXT("2>"));
    for (const struct console_segment *segment = line->segments;
         segment < line->segments + line->segment_count; segment++) {
        if (result->shows_segments)
            buffer_printf(&result->text, "{%d %x %x %x}", (int)segment->origin.call,
                          segment->style.foreground, segment->style.background,
                          segment->style.attributes);
        buffer_add(&result->text, (struct text){line->text.data + at, segment->size});
        at += segment->size;
    }
    if (!line->segment_count || at != line->text.size)
        ck_abort_msg("the segments do not add up to the line");
    buffer_add_char(&result->text, '|');
    result->lines++;
}

static void write_as(struct console *console, enum stream stream, int call, const char *bytes)
{
    console_write(console, stream, text_of(bytes), &(struct origin){.time = call, .call = call});
}

static struct result replay(struct text bytes, size_t step, bool shows_segments)
{
    struct result result = {.shows_segments = shows_segments};
    struct console *console = console_new(take_line, &result);
    for (; bytes.size; bytes = text_after(bytes, step))
        console_write(console, STREAM_STDOUT, (struct text){bytes.data, MIN(step, bytes.size)},
                      &(struct origin){0});
    console_finish(console);
    return result;
}

static void expect(struct result *result, const char *lines)
{
    ck_assert_text(buffer_text(&result->text), lines);
    buffer_free(&result->text);
}

/* The result must not depend on where writes split the bytes. */
static void expect_replay(const char *const example[2], bool shows_segments)
{
    struct result whole = replay(text_of(example[0]), SIZE_MAX, shows_segments);
    struct result split = replay(text_of(example[0]), 1, shows_segments);
    expect(&whole, example[1]);
    expect(&split, example[1]);
}

static const char *const screens[][2] = {
    {"a\n\nb  \r\nc", "a||b  |c|"},
    {" 10%\r 50%\r100%\ndone\n", "100%|done|"},
    {"working\rok\n", "okrking|"},
    {"working\r       \rok\n", "ok|"},
    {"working\r\033[Kok\n", "ok|"},
    {"spin\r\033[2K", ""},
    {"abcdef\b\b\b\033[1K\n", "    ef|"},
    {"ab\b\b\b\bc\n", "cb|"},
    {"abcdef\r\033[2P\033[C\033[2@\033[4G\033[X\n", "c   ef|"},
    {"a\033[3Cb\033[2Dc-\033[3b\n", "a  c----|"},
    {"a 1\nb 1\n\033[2Aa 2\nb 2\nend\n", "a 2|b 2|end|"},
    {"keep\na\nb\nc\n\033[3F\033[Jd\n", "keep|d|"},
    {"a\nb\n\033[2K\033[A\033[2K\033[A\033[2K\033[Gc\n", "c|"},
    {"a\nb\nc\n\033[2A\033[M\033[B", "a|c|"},
    {"a\nc\n\033[A\033[Lb\n\n", "a|b|c|"},
    {"a\n\0337one\ntwo\n\0338ONE\033[s\033[B\033[u!", "a|ONE!|two|"},
    {"a\n\0338b\n", "a|b|"},
    {"a\n\0337\033[24;1f50%\0338b\n", "a|50%|b|"},
    {"a\tb\t\n", "a\tb\t|"},
    {"a\tb\rx\n", "x\tb|"},
    {"a\tb\rxyz\n", "xyz     b|"},
    {"0123456789\r\tx\n", "01234567x9|"},
    {"日本語\rx\n", "x 本語|"},
    {"日本語\b\b\bx\n", "日 x語|"},
    {"e\u0301e\u0301\bo\u0308\n", "e\u0301o\u0308|"},
    {"a\xff\xe2\x82z\xc2\x9b\xe2\x80\xae\xf0\x9f", "a\ufffd\ufffdz\ufffd\ufffd\ufffd|"},
    {"\033]0;title\a\033]8;;url\033\\link\033]8;;\033\\\033Pq#0\033\\\033(B\a\n", "link|"},
    {"\033(0lqk A\033(Blq\033(0x\nx\n", "┌─┐ Alq│|x|"},
    {"\033]never ended\nnext\033[1\nlast\n", "|next|last|"},
    {"\033[?25l\033[>4;2m\033[2 qa\033[?25h\n", "a|"},
    {"a\n\033[H\033[2J\033[3Jb\n\033[H\033[Jc\n\033cd\n", "a|b|c|d|"},
    {"a\n\033[2J\033[9Ab\n", "a|b|"},
    {"a\n\033[?1049h\033[2;3Hlow\033[Htop\033[?1049lb\n", "a|top|  low|b|"},
};

START_TEST(lines_are_as_a_terminal_leaves_them)
{
    expect_replay(screens[_i], false);
}

static const char *const styles[][2] = {
    {"\033[1;31ma\033[22;104mb\033[mc", "{0 1000001 0 1}a{0 1000001 100000c 0}b{0 0 0 0}c|"},
    {"\033[38;5;208;48;2;1;2;3;4ma", "{0 10000d0 2010203 8}a|"},
    {"\033[38:5:208;48:2::1:2:3;3ma\033[38:2:4:5:6;49mb",
     "{0 10000d0 2010203 4}a{0 2040506 0 4}b|"},
    {"\033[4:3;58;5;1ma\033[4:0mb", "{0 0 0 8}a{0 0 0 0}b|"},
    {"\033[2;5;7;8;9ma\nb\033[38;5m", "{0 0 0 f2}a|{0 0 0 f2}b|"},
    {"\033[32mabc\b\b\033[39mx", "{0 1000002 0 0}a{0 0 0 0}x{0 1000002 0 0}c|"},
};

START_TEST(styles_follow_the_pen)
{
    expect_replay(styles[_i], true);
}

START_TEST(fragments_know_their_call_and_stream)
{
    struct result result = {.shows_segments = true};
    struct console *console = console_new(take_line, &result);
    write_as(console, STREAM_STDOUT, 1, "step 1 ");
    write_as(console, STREAM_STDERR, 2, "\r\033[2K\033[1mwarning");
    write_as(console, STREAM_STDOUT, 3, "ok\r\033[5C");
    write_as(console, STREAM_STDOUT, 4, "2\n");
    write_as(console, STREAM_STDOUT, 5, "\n");
    console_finish(console);
    expect(&result, "{1 0 0 0}step {4 0 0 0}2{1 0 0 0} {3 0 0 0}ok|2>{2 0 0 1}warning|{5 0 0 0}|");
}

/* Writes to stderr and stdout in turn, and then the lines. */
static const char *const turns[][6] = {
    {"name? ", "hi bob\n", "Traceback\n", "", "", "2>name? |hi bob|2>Traceback|"},
    {"wait", "a\n", "\033[1m.", "b\n", ".\n", "2>wait|a|2>.|b|2>.|"},
    {"wait", "a\n", "\r\n", "", "next\n", "2>wait|a|2>next|"},
    {"wait", "a", " more", "b\n", "\n", "2>wait more|ab|"},
    {"", "a", "wait", "\n", " more\n", "a|2>wait more|"},
    {"\r1%", "a\n", "\r50%", "b\n", "\r100%\n", "a|b|2>100%|"},
    {"1%\r", "a\n", "50%\r", "b\n", "100%\r", "a|b|2>100%|"},
    {"\r1%", "a\nb\n", "\r\033[Kwarning\n2%", "", "", "a|b|2>warning|2>2%|"},
    {"\r1%", "a\n", "Traceback\n", "", "", "2>1%|a|2>Traceback|"},
    {"at 1%", "a\n", "\b\b\033[K50%", "b\n", "\b\b\b100%", "2>at 100%|a|b|"},
    {"x 1\ny 1", "a\n", "\r\033[Ax 2\ny 2", "b\n", "\r\033[Ax 3\ny 3", "2>x 3|2>y 3|a|b|"},
};

START_TEST(a_partial_line_takes_no_text_back_in_time)
{
    struct result result = {0};
    struct console *console = console_new(take_line, &result);
    for (int i = 0; i < 5; i++)
        write_as(console, i % 2 ? STREAM_STDOUT : STREAM_STDERR, i, turns[_i][i]);
    console_finish(console);
    expect(&result, turns[_i][5]);
}

START_TEST(another_thread_splits_only_a_line_that_was_left)
{
    struct result result = {0};
    struct console *console = console_new(take_line, &result);
    console_write(console, STREAM_STDOUT, TEXT("a"), &(struct origin){.lane = 1});
    console_write(console, STREAM_STDERR, TEXT("x\n"), &(struct origin){.lane = 2, .time = 1});
    console_write(console, STREAM_STDOUT, TEXT("b"), &(struct origin){.lane = 1, .time = 2});
    console_write(console, STREAM_STDERR, TEXT("y\n"), &(struct origin){.lane = 2, .time = 3});
    console_write(console, STREAM_STDOUT, TEXT("c"),
                  &(struct origin){.lane = 1, .time = 2 * SECOND});
    console_finish(console);
    expect(&result, "ab|2>x|2>y|c|");
}

START_TEST(a_line_that_a_buffer_cut_stays_whole)
{
    struct result result = {0};
    struct console *console = console_new(take_line, &result);
    write_as(console, STREAM_STDOUT, 1, "blo");
    write_as(console, STREAM_STDERR, 3, "x\n");
    write_as(console, STREAM_STDOUT, 2, "ck\n");
    console_finish(console);
    expect(&result, "block|2>x|");
}

START_TEST(missing_bytes_end_the_line_and_its_colour)
{
    struct result result = {.shows_segments = true};
    struct console *console = console_new(take_line, &result);
    write_as(console, STREAM_STDOUT, 1, "\033[31mcut\r\033[3");
    console_missing(console, STREAM_STDOUT, 1200, &(struct origin){.call = 1});
    write_as(console, STREAM_STDOUT, 2, "\033[Anext");
    console_missing(console, STREAM_STDOUT, UNKNOWN, &(struct origin){.call = 2});
    console_finish(console);
    expect(&result, "{1 1000001 0 0}cut{1 0 0 100}[1,200 bytes missing]|"
                    "{2 0 0 0}next{2 0 0 100}[output missing]|");
}

START_TEST(an_open_line_does_not_hold_back_the_other_stream)
{
    struct result result = {0};
    struct console *console = console_new(take_line, &result);
    write_as(console, STREAM_STDOUT, 1, "wait");
    for (int i = 0; i < 1000; i++)
        write_as(console, STREAM_STDERR, 1, "x\n");
    ck_assert_uint_gt(result.lines, 700);
    write_as(console, STREAM_STDOUT, 1, "done");
    console_finish(console);
    ck_assert(text_starts(buffer_text(&result.text), TEXT("wait|2>x|")));
    ck_assert(text_ends(buffer_text(&result.text), TEXT("2>x|done|")));
    ck_assert_uint_eq(result.lines, 1002);
    buffer_free(&result.text);
}

START_TEST(an_endless_line_is_split_and_nothing_lost)
{
    struct buffer bytes = {0};
    buffer_repeat(&bytes, 'x', 9 << 20);
    struct result result = replay(buffer_text(&bytes), 70001, false);
    ck_assert_uint_eq(result.lines, 3);
    ck_assert_uint_eq(result.text.size, bytes.size + result.lines);
    buffer_free(&result.text);
    buffer_free(&bytes);
}

START_TEST(any_bytes_give_safe_lines)
{
    static const char *const pieces[] = {"\033[",
                                         "\033[",
                                         "\033[",
                                         "\033",
                                         "9",
                                         "2",
                                         "999",
                                         ";",
                                         ":",
                                         "?1049",
                                         "A",
                                         "B",
                                         "C",
                                         "D",
                                         "H",
                                         "J",
                                         "K",
                                         "L",
                                         "M",
                                         "P",
                                         "X",
                                         "@",
                                         "b",
                                         "m",
                                         "h",
                                         "s",
                                         "u",
                                         "7",
                                         "8",
                                         "38",
                                         "\r",
                                         "\n",
                                         "\b",
                                         "\t",
                                         "日",
                                         "\xe2",
                                         "\x9b",
                                         "\a",
                                         "\u0301",
                                         "text",
                                         ";;;;;;;;;;;;;;;;;;;;"};
    uint64_t seed = 1;
    struct result result = {0};
    struct console *console = console_new(take_line, &result);
    for (int i = 0; i < 300000; i++)
        write_as(console, i / 5000 % 2 ? STREAM_STDERR : STREAM_STDOUT, i / 7,
                 pieces[random_below(&seed, COUNT_OF(pieces))]);
    console_finish(console);
    ck_assert_uint_gt(result.lines, 1000);
    ck_assert(utf8_is_valid(buffer_text(&result.text)));
    for (struct text rest = buffer_text(&result.text); rest.size;) {
        uint32_t code = utf8_take(&rest);
        if (code != '\t' && is_unprintable(code))
            ck_abort_msg("control code %#x", code);
    }
    buffer_free(&result.text);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, lines_are_as_a_terminal_leaves_them, 0, COUNT_OF(screens));
    tcase_add_loop_test(tests, styles_follow_the_pen, 0, COUNT_OF(styles));
    tcase_add_test(tests, fragments_know_their_call_and_stream);
    tcase_add_loop_test(tests, a_partial_line_takes_no_text_back_in_time, 0, COUNT_OF(turns));
    tcase_add_test(tests, another_thread_splits_only_a_line_that_was_left);
    tcase_add_test(tests, a_line_that_a_buffer_cut_stays_whole);
    tcase_add_test(tests, missing_bytes_end_the_line_and_its_colour);
    tcase_add_test(tests, an_open_line_does_not_hold_back_the_other_stream);
    tcase_add_test(tests, an_endless_line_is_split_and_nothing_lost);
    tcase_add_test(tests, any_bytes_give_safe_lines);
}
