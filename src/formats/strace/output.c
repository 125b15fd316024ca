/* Console output, from the calls that write. */
#include "formats/strace/reader.h"

enum source {
    FROM_STRING,
    FROM_VECTOR,
    FROM_FILE
};

static const struct writer {
    const char *call;
    int fd_index;
    enum source source;
} writers[] = {
    {"write", 0, FROM_STRING},    {"writev", 0, FROM_VECTOR},        {"pwrite64", 0, FROM_STRING},
    {"pwrite", 0, FROM_STRING},   {"pwritev", 0, FROM_VECTOR},       {"pwritev2", 0, FROM_VECTOR},
    {"sendto", 0, FROM_STRING},   {"send", 0, FROM_STRING},          {"sendmsg", 0, FROM_VECTOR},
    {"vmsplice", 0, FROM_VECTOR}, {"sendfile", 0, FROM_FILE},        {"sendfile64", 0, FROM_FILE},
    {"splice", 2, FROM_FILE},     {"copy_file_range", 2, FROM_FILE}, {"tee", 1, FROM_FILE},
};

struct writing {
    struct strace *strace;
    enum stream stream;
    int64_t time, left;
};

/* `bytes` are the start of a piece of `size` bytes, of which a short write took only some. */
static void put(struct writing *writing, struct text bytes, int64_t size)
{
    const struct ended_call *ended = &writing->strace->ended;
    size = MIN(size, writing->left);
    bytes.size = MIN(bytes.size, (size_t)size);
    writing->left -= size;
    if (size)
        trace_write(writing->strace->trace, ended->task->thread, writing->time,
                    &(struct written){.stream = writing->stream,
                                      .bytes = bytes,
                                      .missing = size - (int64_t)bytes.size,
                                      .delay = ended->call.time - writing->time});
}

static void put_vector(struct writing *writing, struct text rest)
{
    struct buffer *bytes = &writing->strace->bytes;
    for (const char *at; (at = text_find(rest, TEXT("{")));) {
        rest = text_from(rest, at + 1);
        take_prefix(&rest, TEXT("iov_base="));
        bytes->size = 0;
        strace_take_string(&rest, bytes);
        take_until(&rest, ' ');
        take_prefix(&rest, TEXT("iov_len="));
        int64_t size = take_number(&rest);
        put(writing, buffer_text(bytes), MAX(size, 0));
    }
}

/* The vector in an argument, which for sendmsg is a member of it. */
static struct text vector_in(struct text argument)
{
    if (!take_prefix(&argument, TEXT("{")))
        return argument;
    while (argument.size) {
        struct text member = strace_take_argument(&argument);
        if (text_starts(member, TEXT("msg_iov=")))
            return member;
    }
    return NO_TEXT;
}

/* What -y says corrects a log that left out the calls which redirect. */
static enum stream stream_of(struct strace *strace, struct text fd)
{
    enum stream stream = descriptors_stream(strace->ended.task->descriptors, strace_number(fd));
    take_while(&fd, is_digit);
    if (!stream || !take_prefix(&fd, TEXT("<")) || text_starts(fd, TEXT("\\x")))
        return stream;
    bool is_terminal = text_starts(fd, TEXT("/dev/pts/")) || text_starts(fd, TEXT("/dev/tty"));
    if (is_terminal && !text_starts(fd, TEXT("/dev/tty>")) && !text_starts(fd, TEXT("/dev/tty<")))
        strace->is_on_terminal[stream] = true;
    return is_terminal || !strace->is_on_terminal[stream] ? stream : 0;
}

const struct writer *strace_writer(struct text call)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (text_equal(call, text_of(writers[i].call)))
            return &writers[i];
    return NULL;
}

void strace_output(struct strace *strace, const struct writer *writer, int64_t time, int64_t result)
{
    const struct ended_call *ended = &strace->ended;
    struct text arguments = ended->ending.arguments;
    struct writing writing = {
        strace, stream_of(strace, strace_argument(arguments, writer->fd_index)), time, result};
    if (!writing.stream)
        return;
    struct text data = strace_argument(arguments, 1);
    if (ended->dump.size) {
        put(&writing, buffer_text(&ended->dump), result);
    } else if (writer->source == FROM_VECTOR) {
        put_vector(&writing, vector_in(data));
    } else if (writer->source == FROM_STRING) {
        strace->bytes.size = 0;
        strace_take_string(&data, &strace->bytes);
        put(&writing, buffer_text(&strace->bytes), result);
    }
    put(&writing, NO_TEXT, writing.left);
}
