/* An IO holds output back, so each write claims the bytes that it left in the buffer. */
#include "probes/console/console.h"
#include "probes/runtimes/ruby/ruby.h"

/* The start of an IO's state. */
struct rb_io {
    rb_value self;
    void *stdio;
    int descriptor, mode, pid, line;
    rb_value path;
    void *finalize;
    const char *buffer;
    int offset, size;
};

static rb_value (*write_to)(int count, rb_value *arguments, rb_value io);
static rb_value (*write_to_string)(int count, rb_value *arguments, rb_value io);

static const struct rb_io *io_of(rb_value self)
{
    return type_of(self) == T_FILE ? ((const struct rb_io **)self)[2] : NULL;
}

static rb_value write_and_claim(int count, rb_value *arguments, rb_value self)
{
    rb_value written = write_to(count, arguments, self);
    const struct rb_io *io = io_of(self);
    struct claims *held = io && io->size > 0 && written & 1 ? console_hold(io->descriptor) : NULL;
    if (!held)
        return written;
    long size = integer_of(written) < io->size ? integer_of(written) : io->size;
    struct probe_thread *thread = probe_begin();
    if (thread) {
        /* Claims beyond what the buffer holds were written as other bytes, or elsewhere. */
        console_withdraw(thread, held, (size_t)(io->size - size));
        console_claim(thread, held, io->descriptor, io->buffer + io->offset + io->size - size,
                      (size_t)size);
        probe_end(thread);
    }
    return written;
}

struct writing {
    int count;
    rb_value *arguments, self;
};

static rb_value write_seen(rb_value context)
{
    const struct writing *writing = (const struct writing *)context;
    return write_and_claim(writing->count, writing->arguments, writing->self);
}

static rb_value on_write(int count, rb_value *arguments, rb_value self)
{
    if (LIKELY(!probe.round) || !io_of(self) || !console_may_lead(io_of(self)->descriptor) ||
        !ruby_see())
        return write_and_claim(count, arguments, self);
    int raised = 0;
    rb_value written =
        ruby.rb_protect(write_seen, (rb_value) & (struct writing){count, arguments, self}, &raised);
    standby_disown();
    if (raised)
        ruby.rb_jump_tag(raised);
    return written;
}

/* A test that checks what is printed puts a StringIO in the place of $stdout or $stderr. */
static rb_value on_string_write(int count, rb_value *arguments, rb_value self)
{
    rb_value written = write_to_string(count, arguments, self);
    if (self != ruby.rb_ractor_stdout() && self != ruby.rb_ractor_stderr())
        return written;
    for (int i = 0; i < count; i++) {
        struct bytes text = bytes_of(arguments[i]);
        console_captured(text.data, text.size);
    }
    return written;
}

void output_expect_capture(void)
{
    static bool has_tried;
    rb_value class =
        has_tried || !probe_runs_tests() ? 0 : constant_of(*ruby.rb_cObject, "StringIO");
    if (type_of(class) != T_CLASS)
        return;
    has_tried = true;
    replace_extension(class, "write", ANY_ARITY, (void *)on_string_write,
                      (void **)&write_to_string);
}

void output_start(void)
{
    replace_method(class_of(*ruby.rb_stdout), "write", ANY_ARITY, (void *)on_write,
                   (void **)&write_to);
}
