/* Folded stacks: "main;parse;read 12", a stack and its count on each line. */
#include "formats/format.h"
#include "formats/reading.h"
#include "formats/samples.h"
#include "formats/scan.h"

enum {
    LINES_JUDGED = 50
};

static bool split_count(struct text line, struct text *stack, int64_t *count)
{
    /* py-spy writes an empty stack as a blank and its count. */
    while (line.size && (is_blank(line.data[line.size - 1]) || text_ends(line, TEXT("\r"))))
        line.size--;
    size_t size = line.size;
    while (size && is_decimal_character(line.data[size - 1]))
        size--;
    *stack = text_trim((struct text){line.data, size});
    return size && is_blank(line.data[size - 1]) && parse_decimal(text_after(line, size), 0, count);
}

static bool is_ignored(struct text line)
{
    return !text_trim(line).size || text_starts(line, TEXT("# "));
}

static bool recognise(struct text head)
{
    int good = 0, bad = 0, nested = 0, spaced = 0;
    /* One word and a number could be the start of many a file. */
    if (memchr(head.data, 0, head.size) ||
        (!text_find(head, TEXT("\n")) && !text_find(head, TEXT(";"))))
        return false;
    while (head.size && good + bad < LINES_JUDGED) {
        struct text line = take_until(&head, '\n'), stack;
        int64_t count;
        if (is_ignored(line))
            continue;
        if (split_count(line, &stack, &count)) {
            good += stack.size > 0;
            nested += text_find(stack, TEXT(";")) != NULL;
            spaced += text_find(stack, TEXT(" ")) || text_find(stack, TEXT(","));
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

static void read_folded(struct input *input, struct trace *trace)
{
    uint32_t thread = trace_thread(trace, NO_TEXT, NO_TEXT);
    frame_list frames = {0};
    struct text line, stack;
    while (input_line(input, &line) && !trace_failed(trace)) {
        int64_t count;
        if (is_ignored(line))
            continue;
        if (!split_count(line, &stack, &count)) {
            notice_line(trace, input, "lines with no count skipped");
            continue;
        }
        if (text_find(text_after(text_trim(line), stack.size), TEXT(".")) &&
            !text_ends(line, TEXT(".0")))
            notice_line(trace, input, "fractional counts rounded");
        for (frames.count = 0; stack.size;) {
            struct text frame = mask_name(input->masks, take_frame(&stack));
            if (frame.size && !frames_add(&frames, trace_located_function(trace, frame), input))
                break;
        }
        sample_total(trace, thread, (struct sample){&frames, count, UNKNOWN});
    }
    free(frames.items);
}

const struct format format_folded = {.name = "folded", .recognise = recognise, .read = read_folded};
