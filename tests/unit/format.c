/* What the event interface can say comes back from a database, and from a copy of one. */

#include "tests/support/unit.h"

#include "base/files.h"
#include "export/database.h"
#include "query/frames.h"
#include "query/output.h"
#include "query/scan.h"
#include "query/sql.h"
#include "query/totals.h"
#include "query/values.h"
#include "store/store.h"

#include <unistd.h>

static struct error error;
static struct trace *trace;
static struct db *db;
static char *path;
static uint32_t thread;

static void create(void)
{
    path = xformat("%s/tracetui-test-%d.db", temporary_directory(), getpid());
    trace = store_create(path, &(struct store_options){.replace = true}, &error);
    ck_assert_msg(trace, "%s", error.message);
    store_begin_file(trace, "test");
}

static void begin(void)
{
    create();
    thread = trace_thread(trace, TEXT("1"), TEXT("1"));
}

/* Each test runs twice, and the second time asks a copy. */
static void finish(bool copies)
{
    for (int left = copies;; left--) {
        ck_assert_msg(store_finish(trace), "%s", error.message);
        db = db_open(path, "test", &error);
        unlink(path);
        free(path);
        ck_assert_msg(db, "%s", error.message);
        if (!left)
            return;
        create();
        ck_assert(copy_database(db, trace, &error));
        db_close(db);
    }
}

static void end(void)
{
    ck_assert_pstr_eq(db_error(db), NULL);
    db_close(db);
}

static void enter(const char *name, int64_t time, const struct details *details)
{
    trace_enter(trace, thread, time, trace_function(trace, text_of(name), NO_TEXT, 0), details);
}

static void leave(int64_t time, const struct details *details)
{
    trace_leave(trace, thread, time, 0, details);
}

static void print(uint32_t stream, const char *text, int64_t time, uint32_t at)
{
    trace_write(trace, thread, time,
                &(struct written){.stream = stream, .bytes = text_of(text), .at = at});
}

/* Values end with a space, and rows with a semicolon. */
static void assert_rows(const char *sql, const char *expected)
{
    struct buffer text = {0};
    struct sql_query *query = sql_open(db, sql, &(int){0});
    ck_assert_msg(query, "%s", db_error(db));
    while (sql_next_row(query)) {
        for (int column = 0; column < sql_column_count(query); column++) {
            struct sql_value value = sql_value(query, column);
            if (value.type == SQL_INTEGER)
                add_decimal(&text, value.integer, 0);
            else
                buffer_add(&text, value.type == SQL_NULL ? TEXT("-") : value.bytes);
            buffer_add_char(&text, column + 1 < sql_column_count(query) ? ' ' : ';');
        }
    }
    sql_close(query);
    ck_assert_text(buffer_text(&text), expected);
    buffer_free(&text);
}

START_TEST(a_new_kind_of_event_needs_only_a_name)
{
    enter("outer", 0, NULL);
    trace_event(trace, thread, 1, "weather", TEXT("rain"),
                TEXT("{\"millimetres\":12,\"wind\":true}"));
    enter("inner", 5, NULL);
    trace_event(trace, thread, 5, "tide", TEXT("low"), NO_TEXT);
    trace_instant(trace, thread, 5, TEXT("mark"), TEXT("{\"n\":1}"));
    leave(5, NULL);
    trace_event(trace, thread, 5, "weather", TEXT("sun"), NO_TEXT);
    for (int i = 0; i < 2000; i++)
        trace_event(trace, thread, 10 + i, i % 2 ? "tide" : "weather", TEXT("more"), NO_TEXT);
    leave(3000, NULL);
    finish(_i);
    assert_rows("SELECT kind, time_ns, call_id, name, fields FROM events WHERE time_ns < 10",
                "instant 5 2 mark {\"n\":1};weather 1 1 rain {\"millimetres\":12,\"wind\":true};"
                "weather 5 1 sun -;tide 5 2 low -;");
    assert_rows("SELECT name FROM instants", "mark;");
    ck_assert_int_eq(db_summary(db)->instants, 1);
    struct scope scope = {.from = 10, .until = 1010};
    sql_narrow(db, &scope);
    assert_rows("SELECT kind, count(*) FROM events GROUP BY 1", "tide 500;weather 500;");
}
END_TEST

START_TEST(streams_are_any_number_and_keep_their_lines_apart)
{
    enum {
        LOGS = 300
    };
    uint32_t syslog = trace_stream(trace, TEXT("syslog"));
    print(STREAM_STDOUT, "half ", 0, 0);
    print(syslog, "10%", 1, 0);
    print(STREAM_STDERR, "\r\033[Kwarning\n", 2, 0);
    print(STREAM_STDOUT, "\n", 3, 0);
    print(syslog, "\rdone\n", 4, 0);
    for (int i = 0; i < 2 * LOGS; i++) {
        char *name = xformat("/var/log/%d", i % LOGS);
        print(trace_stream(trace, text_of(name)), i < LOGS ? "first\n" : "second\n", 10 + i, 0);
        free(name);
    }
    finish(_i);
    assert_rows("SELECT stream, text FROM output WHERE line < 5",
                "stdout half ;syslog done;stderr warning;/var/log/0 first;");
    assert_rows("SELECT count(*) FROM streams", "303;");
    struct stream_set streams = {0};
    struct output_filter filter = {.scope = WHOLE_TRACE, .streams = &streams};
    struct output_line line = {0};
    ck_assert_int_eq(streams_pick(&streams, db_summary(db), "log/63"), 1);
    ck_assert(query_next_line(db, &filter, 0, false, &line) && line.number == 4 + 63);
    ck_assert(query_next_line(db, &filter, line.number, false, &line));
    ck_assert_text(buffer_text(&line.text), "second");
    ck_assert(line.stream == 4 + 63 && !query_next_line(db, &filter, line.number, false, &line));
    output_line_free(&line);
    free(streams.has.items);
}
END_TEST

static uint32_t position(int64_t line)
{
    return trace_position(trace, TEXT("a.c"), line);
}

START_TEST(a_frame_stands_where_it_called_or_printed)
{
    enter("main", 0, NULL);
    print(STREAM_STDOUT, "one\n", 1, position(11));
    enter("work", 2, &(struct details){.frame.called_from = position(12)});
    leave(3, &(struct details){.frame.at = position(25)});
    print(STREAM_STDOUT, "two\n", 4, 0);
    leave(5, NULL);
    finish(_i);
    assert_rows("SELECT * FROM frames", "2 a.c 25 a.c 12 -;");
    struct call outer, inner;
    ck_assert(query_call(db, 1, &outer) && query_call(db, 2, &inner));
    ck_assert_int_eq(query_position_calling(db, &outer, &inner).line, 12);
    ck_assert_int_eq(query_position_at(db, &inner, (struct stack_moment){inner.id, 3, 0, 0}).line,
                     25);
    ck_assert_int_eq(query_position_at(db, &outer, (struct stack_moment){outer.id, 1, 1, 0}).line,
                     11);
    ck_assert_pstr_eq(query_position_at(db, &outer, (struct stack_moment){outer.id, 1, 1, 0}).file,
                      "a.c");
    ck_assert_pstr_eq(query_position_at(db, &outer, (struct stack_moment){outer.id, 4, 2, 0}).file,
                      NULL);
}
END_TEST

static void assert_self(struct scope scope, const char *name, int64_t self)
{
    struct totals_list totals = {0};
    int64_t found = UNKNOWN;
    query_totals(db, &scope, INT64_MAX, &totals);
    for (size_t i = 0; i < totals.count; i++)
        if (!strcmp(db_function(db, totals.items[i].function)->name, name))
            found = totals.items[i].self[MEASURE_WALL];
    ck_assert_int_eq(found, self);
    free(totals.items);
}

START_TEST(parked_time_is_not_self_time)
{
    enter("serve", 0, NULL);
    enter("sleep", 100, NULL);
    leave(900, &(struct details){.frame.parked = 600});
    leave(1000, NULL);
    trace_span(trace, thread, 1000, 100, trace_function(trace, TEXT("read"), NO_TEXT, 0),
               &(struct details){.frame.parked = 70});
    finish(_i);
    assert_rows("SELECT function, duration_ns, self_ns, parked_ns FROM calls "
                "LEFT JOIN frames USING (call_id)",
                "serve 1000 200 -;sleep 800 200 600;read 100 30 70;");
    assert_rows("SELECT function, total_ns, self_ns FROM functions ORDER BY 1",
                "read 100 30;serve 1000 200;sleep 800 200;");
    assert_self(WHOLE_TRACE, "sleep", 200);
    assert_self((struct scope){.from = 50, .until = 950}, "sleep", 200);
    assert_self((struct scope){.from = 50, .until = 500}, "sleep", 100);
    assert_self((struct scope){.from = 500, .until = 700}, "sleep", 50);
}
END_TEST

static void root(const char *function, uint64_t key, int64_t time, enum outcome stated,
                 unsigned flags)
{
    enter(function, time, NULL);
    trace_run(trace, thread, time, key, text_of(function));
    if (stated)
        trace_run_outcome(trace, thread, time + 1, key, stated, NO_TEXT);
    leave(time + 2, &(struct details){.flags = flags});
}

START_TEST(a_run_ends_as_stated_or_as_its_root_did)
{
    root("returns", 0, 0, OUTCOME_UNKNOWN, 0);
    root("raises", 0, 10, OUTCOME_UNKNOWN, CALL_THREW);
    root("expected", 0, 20, OUTCOME_OK, CALL_THREW);
    root("status", 1, 30, OUTCOME_FAILED, 0);
    root("status", 1, 35, OUTCOME_OK, 0);
    root("resumed", 2, 40, OUTCOME_UNKNOWN, 0);
    root("resumed", 2, 45, OUTCOME_UNKNOWN, CALL_THREW);
    root("parent", 3, 50, OUTCOME_UNKNOWN, 0);
    root("subtask", 3, 55, OUTCOME_UNKNOWN, CALL_THREW);
    enter("hangs", 60, NULL);
    trace_run(trace, thread, 61, 0, TEXT("hangs"));
    finish(_i);
    assert_rows("SELECT name, outcome FROM runs",
                "returns -;raises failed;expected ok;status failed;resumed failed;parent -;"
                "hangs unfinished;");
}
END_TEST

static const char arguments[] =
    "{\"order\":\"Order{id: 1042, town: Leeds}\",\"ids\":[1],\"n\":1,\"s\":\"[1]\"}";

static bool count_alike(void *count, const struct stored_values *values)
{
    *(int *)count += text_equal(values->arguments, text_of(arguments)) &&
                     text_equal(values->result, TEXT("\"Order{id: 1042, town: Leeds}\""));
    return true;
}

START_TEST(a_value_is_stored_once)
{
    for (int i = 0; i < 100; i++) {
        enter("f", i, &(struct details){.arguments = text_of(arguments)});
        leave(i + 1, &(struct details){.result = TEXT("\"Order{id: 1042, town: Leeds}\"")});
    }
    finish(_i);
    assert_rows("SELECT json FROM value", "\"Order{id: 1042, town: Leeds}\";[1];");
    assert_rows("SELECT name, value, typeof(value) FROM arguments WHERE call_id = 50",
                "order Order{id: 1042, town: Leeds} text;ids [1] text;n 1 integer;s [1] text;");
    assert_rows("SELECT value, count(*) FROM results GROUP BY 1",
                "Order{id: 1042, town: Leeds} 100;");
    int alike = 0;
    query_each_value(db, 1, INT64_MAX, count_alike, &alike);
    ck_assert_int_eq(alike, 100);
}
END_TEST

START_TEST(values_beyond_memory_stay_right)
{
    enum {
        DISTINCT = 200,
        SIZE = 100000
    };
    struct buffer json = {0};
    struct values values = {0};
    for (int i = 0; i < DISTINCT + 10; i++) {
        json.size = 0;
        buffer_printf(&json, "\"%0*d\"", SIZE, i % DISTINCT);
        enter("f", i, NULL);
        leave(i + 1, &(struct details){.result = buffer_text(&json)});
    }
    finish(false);
    for (int i = 0; i < DISTINCT + 10; i++) {
        query_values(db, i + 1, &values);
        ck_assert_int_eq(strtol(buffer_string(&values.result) + 1, NULL, 10), i % DISTINCT);
    }
    values_free(&values);
    buffer_free(&json);
}
END_TEST

START_TEST(repeats_are_found_among_many_distinct_values)
{
    enum {
        DISTINCT = 20000
    };
    struct buffer json = {0};
    for (int i = 0; i < DISTINCT + 100; i++) {
        json.size = 0;
        buffer_printf(&json, "\"%030d\"", MIN(i, DISTINCT));
        enter("f", i, NULL);
        leave(i + 1, &(struct details){.result = buffer_text(&json)});
    }
    finish(false);
    assert_rows(
        "SELECT count(*) FROM results WHERE CAST(value AS INTEGER) = min(call_id - 1, 20000)",
        "20100;");
    assert_rows("SELECT count(DISTINCT result), max(length(result)) FROM call_value "
                "WHERE call > 20001",
                "1 8;");
    buffer_free(&json);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, begin, end);
    tcase_add_loop_test(tests, a_new_kind_of_event_needs_only_a_name, 0, 2);
    tcase_add_loop_test(tests, streams_are_any_number_and_keep_their_lines_apart, 0, 2);
    tcase_add_loop_test(tests, a_frame_stands_where_it_called_or_printed, 0, 2);
    tcase_add_loop_test(tests, parked_time_is_not_self_time, 0, 2);
    tcase_add_loop_test(tests, a_run_ends_as_stated_or_as_its_root_did, 0, 2);
    tcase_add_loop_test(tests, a_value_is_stored_once, 0, 2);
    tcase_add_test(tests, repeats_are_found_among_many_distinct_values);
    tcase_add_test(tests, values_beyond_memory_stay_right);
}
