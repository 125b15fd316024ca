/* Folded stacks: "main;parse;read 12", a stack and its count on each line. difffolded.pl writes two
 * counts, from before and after a change; each then goes to a thread of that name. */
#include "formats/format.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"

enum {
    LINES_JUDGED = 50
};

static bool split_count(struct text line, struct text *stack, struct text *count)
{
    /* py-spy writes an empty stack as a blank and its count. */
    while (line.size && (is_blank(line.data[line.size - 1]) || text_ends(line, TEXT("\r"))))
        line.size--;
    size_t size = line.size;
    while (size && is_decimal_character(line.data[size - 1]))
        size--;
    *stack = text_trim((struct text){line.data, size});
    *count = text_after(line, size);
    return size && is_blank(line.data[size - 1]) && parse_decimal(*count, 0, &(int64_t){0});
}

static bool is_ignored(struct text line)
{
    return !text_trim(line).size || text_starts(line, TEXT("# "));
}

/* Of all lines that have a count at all. */
static bool has_two_counts(struct text head)
{
    int judged = 0;
    for (int read = 0; head.size && read < LINES_JUDGED; read++) {
        struct text line = take_until(&head, '\n'), rest, count;
        /* The last may be cut. */
        if (is_ignored(line) || (!head.size && judged) || !split_count(line, &rest, &count))
            continue;
        if (!split_count(rest, &line, &count) || !line.size)
            return false;
        judged++;
    }
    return judged;
}

static bool recognise(struct text head)
{
    int good = 0, bad = 0, nested = 0, spaced = 0;
    /* One word and a number could be the start of many a file. */
    if (memchr(head.data, 0, head.size) ||
        (!text_find(head, TEXT("\n")) && !text_find(head, TEXT(";"))))
        return false;
    bool is_differential = has_two_counts(head);
    while (head.size && good + bad < LINES_JUDGED) {
        struct text line = take_until(&head, '\n'), stack, count;
        if (is_ignored(line))
            continue;
        if (split_count(line, &stack, &count)) {
            good += stack.size > 0;
            if (is_differential)
                split_count(stack, &stack, &count);
            nested += text_find(stack, TEXT(";")) != NULL;
            spaced += text_find(stack, TEXT(" ")) || text_find(stack, TEXT(",")) ||
                      parse_decimal(stack, 0, &(int64_t){0});
        } else {
            bad += head.size > 0; /* the last may be cut */
        }
    }
    /* Prose and tables also have lines that end in a number. */
    return nested ? good >= 2 * bad : good && !bad && !spaced;
}

/* A semicolon in square brackets is Rust's array type, as in [u8; 2]. Java's [Ljava/lang/Object;
 * never closes its bracket, and has no space after it. */
static struct text take_frame(struct text *stack)
{
    struct text frame = take_until(stack, ';');
    int64_t open = 0;
    for (struct text part = frame;; part = take_until(stack, ';')) {
        for (size_t i = 0; i < part.size; i++)
            open += (part.data[i] == '[') - (part.data[i] == ']');
        frame = text_between(frame.data, part.data + part.size);
        char next = first_character(*stack);
        if (open <= 0 || (next != ' ' && !is_digit(next)))
            return frame;
    }
}

static uint32_t thread_named(struct trace *trace, struct text name)
{
    uint32_t thread = trace_thread(trace, NO_TEXT, name);
    trace_name_thread(trace, thread, name);
    return thread;
}

static void read_folded(struct input *input, struct trace *trace)
{
    int sides = has_two_counts(input_window(input)) ? 2 : 1;
    uint32_t threads[] = {thread_named(trace, sides == 2 ? TEXT("before") : NO_TEXT),
                          sides == 2 ? thread_named(trace, TEXT("after")) : 0};
    struct map fractions[2] = {0};
    frame_list frames = {0};
    struct text stack, counts[2];
    while (input_line(input, &stack) && !trace_failed(trace)) {
        if (is_ignored(stack))
            continue;
        if (!split_count(stack, &stack, &counts[sides - 1]) ||
            (sides == 2 && !split_count(stack, &stack, &counts[0]))) {
            notice_line(trace, input, "lines with no count skipped");
            continue;
        }
        if (text_find(counts[0], TEXT(".")) && !text_ends(counts[0], TEXT(".0")))
            notice_line(trace, input, "fractional counts rounded");
        for (frames.count = 0; stack.size;) {
            struct text frame = mask_name(input->masks, take_frame(&stack));
            if (frame.size && !frames_add(&frames, trace_located_function(trace, frame), input))
                break;
        }
        int64_t count;
        for (int side = 0; side < sides; side++)
            if (parse_weight(&fractions[side], &frames, counts[side], 0, &count))
                sample_total(trace, threads[side], (struct sample){&frames, count, UNKNOWN});
    }
    map_free(&fractions[0]);
    map_free(&fractions[1]);
    free(frames.items);
}

const struct format format_folded = {.name = "folded", .recognise = recognise, .read = read_folded};
