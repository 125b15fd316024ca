/* A trace file as a window that slides over its bytes, decompressed and without a byte order mark.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"

struct input {
    const char *name;        /* for messages */
    const char *at, *end;    /* the window; a reader moves `at` past what it has used */
    bool ended;              /* the file has nothing after `end` */
    bool damaged;            /* it ended early, because its compressed stream is cut or corrupt */
    int64_t line;            /* the number of the line that input_line gave last */
    bool line_is_cut;        /* that line was the last, and had no line end */
    const char *sample_type; /* the one to read, if the user chose */
    const struct log_options *log_options; /* or NULL */
    struct masks *masks;                   /* for a trace's names and values */
    struct packing *archive;               /* if it is one; the window is then empty */
    struct error *error;
    struct input_file *file;
};

/* "-" is standard input. Fills the first window. Close it even if this fails. */
bool input_open(struct input *input, const char *path, struct error *error);
/* The same for one that may be an archive. `progress`, which may be NULL, is called now and then.
 */
bool input_open_any(struct input *input, const char *path, progress_function *progress,
                    void *context, struct error *error);
void input_close(struct input *input);

/* Leaves a terminal's escape sequences out of the window, and of all that is read later. */
void input_drop_colours(struct input *input);
/* The same for some bytes, in place. Gives their new size. `is_inside` carries a cut sequence on.
 */
size_t drop_colours(char *bytes, size_t size, bool *is_inside);

/* Refuses the file if an event of this size is past MAX_EVENT_SIZE. */
bool input_allows(struct input *input, uint64_t event_size);
/* Reads on, keeping the bytes from `at`, which move. False at the end of the file, after a read
 * error, or if MAX_EVENT_SIZE bytes are kept already; the last two set the error. */
bool input_more(struct input *input);
/* Gives the caller the window's memory, with all that points into it, in exchange for `spare`. */
void input_swap_window(struct input *input, struct buffer *spare);
/* Reads on until the window holds `size` bytes. */
bool input_need(struct input *input, size_t size);
/* The next line without its line end, valid until the next read. */
bool input_line(struct input *input, struct text *line);
/* How far into the decompressed file a place in the window is. */
int64_t input_offset(const struct input *input, const char *place);

static inline struct text input_window(const struct input *input)
{
    return text_between(input->at, input->end);
}
