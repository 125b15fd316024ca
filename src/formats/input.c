#include "formats/input.h"

#include "base/memory.h"
#include "formats/packing.h"
#include "probes/abi/logs.h"
#include "trace/model.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    READ_SIZE = 256 << 10,
    HEAD_SIZE = 1 << 20
};

struct input_file {
    gzFile gz;
    struct packing *packing; /* or NULL */
    struct buffer window;
    int64_t window_offset, size;
    progress_function *progress;
    void *context;
    bool is_utf16; /* as Windows PowerShell saves redirected output */
    iconv_t converter;
    struct buffer unconverted;
    bool ends_lines_with_cr, drops_colours, is_in_colour;
};

static void read_into(struct input *input, struct buffer *buffer, size_t size)
{
    struct packing *packing = input->file->packing;
    if (packing) {
        size_t got = input->archive ? 0 : packing_read(packing, buffer_room(buffer, size), size);
        buffer->size += got;
        input->ended = got < size;
        input->damaged = packing_is_damaged(packing);
        return;
    }
    gzFile gz = input->file->gz;
    int got = gzread(gz, buffer_room(buffer, size), (unsigned)size), status = Z_OK;
    buffer->size += MAX(got, 0);
    if (got == (int)size)
        return;
    input->ended = true;
    gzerror(gz, &status);
    if (status == Z_ERRNO)
        error_set(input->error, "%s", strerror(errno));
    else if (status == Z_MEM_ERROR)
        out_of_memory();
    else
        input->damaged = status != Z_OK;
}

static void convert(struct input *input)
{
    struct input_file *file = input->file;
    char *from = file->unconverted.data;
    size_t left = file->unconverted.size, room = left * 2;
    char *to = buffer_room(&file->window, room);
    if (iconv(file->converter, &from, &left, &to, &room) == (size_t)-1 && errno != EINVAL)
        error_set(input->error, "starts like UTF-16, but is not");
    file->window.size = (size_t)(to - file->window.data);
    memmove(file->unconverted.data, from, left);
    file->unconverted.size = left;
}

size_t drop_colours(char *bytes, size_t size, bool *is_inside)
{
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        char c = bytes[i];
        bool is_dropped = c == '\033' || (*is_inside && c != '\n');
        *is_inside = is_dropped && (c == '[' || c < '@');
        if (!is_dropped)
            bytes[kept++] = c;
    }
    return kept;
}

/* Of the window's bytes from `start` on. */
static void tidy(struct input_file *file, size_t start)
{
    struct buffer *window = &file->window;
    for (size_t i = start; file->ends_lines_with_cr && i < window->size; i++)
        if (window->data[i] == '\r')
            window->data[i] = '\n';
    if (file->drops_colours)
        window->size =
            start + drop_colours(window->data + start, window->size - start, &file->is_in_colour);
}

static void show_window(struct input *input)
{
    input->at = buffer_string(&input->file->window);
    input->end = input->at + input->file->window.size;
}

bool input_allows(struct input *input, uint64_t event_size)
{
    return event_size < MAX_EVENT_SIZE ||
           FAIL(input->error, "byte %lld: one event or line is over the limit of %d MB",
                (long long)input_offset(input, input->at), MAX_EVENT_SIZE >> 20);
}

bool input_more(struct input *input)
{
    struct input_file *file = input->file;
    size_t kept = input_window(input).size;
    if (input->ended || failed(input->error) || !input_allows(input, kept))
        return false;
    file->window_offset = input_offset(input, input->at);
    memmove(file->window.data, input->at, kept);
    file->window.size = kept;
    /* Doubling keeps it linear to scan a long event again after each read. */
    read_into(input, file->is_utf16 ? &file->unconverted : &file->window,
              MAX(MIN(kept, MAX_EVENT_SIZE - kept), READ_SIZE));
    if (file->is_utf16)
        convert(input);
    tidy(file, kept);
    show_window(input);
    if (file->progress)
        file->progress(file->context, input->name, gzoffset(file->gz), file->size);
    return file->window.size > kept && !failed(input->error);
}

void input_swap_window(struct input *input, struct buffer *spare)
{
    struct input_file *file = input->file;
    struct buffer used = file->window;
    file->window_offset = input_offset(input, input->at);
    buffer_set(spare, input_window(input));
    file->window = *spare;
    *spare = used;
    show_window(input);
}

bool input_need(struct input *input, size_t size)
{
    while (input_window(input).size < size)
        if (!input_more(input))
            return false;
    return true;
}

static void take_byte_order_mark(struct input *input)
{
    struct input_file *file = input->file;
    struct text head = input_window(input);
    if (text_starts(head, TEXT("\xef\xbb\xbf")))
        input->at += 3;
    if (!text_starts(head, TEXT("\xff\xfe")) && !text_starts(head, TEXT("\xfe\xff")))
        return;
    file->converter = iconv_open("UTF-8", "UTF-16");
    file->is_utf16 = file->converter != (iconv_t)-1;
    if (!file->is_utf16) {
        error_set(input->error, "is UTF-16, which this system cannot convert");
        return;
    }
    file->unconverted = file->window;
    file->window = (struct buffer){0};
    convert(input);
    show_window(input);
}

/* Where there are LFs, a CR redraws a line, as a progress bar does. */
static void find_line_ends(struct input *input)
{
    struct text head = input_window(input);
    input->file->ends_lines_with_cr =
        head.size > 1 && !memchr(head.data, '\n', head.size - 1) &&
        memchr(head.data, '\r', head.size - 1 - (head.data[head.size - 1] == '\n')) &&
        !memchr(head.data, 0, head.size) && log_may_be_text(head.data, head.size);
    tidy(input->file, 0);
}

void input_drop_colours(struct input *input)
{
    struct input_file *file = input->file;
    file->drops_colours = true;
    tidy(file, (size_t)(input->at - file->window.data));
    input->end = buffer_string(&file->window) + file->window.size;
}

bool input_open_any(struct input *input, const char *path, progress_function *progress,
                    void *context, struct error *error)
{
    bool is_stdin = !strcmp(path, "-");
    struct input_file *file = xcalloc(1, sizeof *file);
    *input =
        (struct input){.name = is_stdin ? "standard input" : path, .error = error, .file = file};
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL(error, "%s", strerror(errno));
    struct stat status;
    file->size = !fstat(fd, &status) && S_ISREG(status.st_mode) ? status.st_size : UNKNOWN;
    file->progress = progress;
    file->context = context;
    file->gz = gzdopen(fd, "rb");
    if (!file->gz)
        out_of_memory();
    gzbuffer(file->gz, 32 << 10);
    read_into(input, &file->window, HEAD_SIZE);
    if (!failed(error) &&
        (file->packing = packing_open(buffer_text(&file->window), file->gz, error))) {
        input->archive = packing_is_archive(file->packing) ? file->packing : NULL;
        file->window.size = 0;
        read_into(input, &file->window, HEAD_SIZE);
    }
    show_window(input);
    take_byte_order_mark(input);
    find_line_ends(input);
    return !failed(error);
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    return input_open_any(input, path, NULL, NULL, error) &&
           (!input->archive || FAIL(error, "is an archive; unpack it first"));
}

void input_close(struct input *input)
{
    struct input_file *file = input->file;
    if (file->packing)
        packing_close(file->packing);
    if (file->gz)
        gzclose(file->gz);
    if (file->is_utf16)
        iconv_close(file->converter);
    buffer_free(&file->window);
    buffer_free(&file->unconverted);
    free(file);
}

bool input_line(struct input *input, struct text *line)
{
    const char *newline;
    while (!(newline = memchr(input->at, '\n', input_window(input).size)) && input_more(input))
        continue;
    if (input->at == input->end || failed(input->error))
        return false;
    *line = text_between(input->at, newline ? newline : input->end);
    line->size -= text_ends(*line, TEXT("\r"));
    input->at = newline ? newline + 1 : input->end;
    input->line_is_cut = !newline;
    input->line++;
    return true;
}

int64_t input_offset(const struct input *input, const char *place)
{
    return input->file->window_offset + (place - input->file->window.data);
}
