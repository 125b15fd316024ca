#include "analysis/variables/execution.h"

#include "analysis/step/stepping.h"
#include "analysis/variables/blocks.h"
#include "analysis/variables/builtins.h"
#include "analysis/variables/evaluate.h"
#include "analysis/words.h"
#include "query/roles.h"

enum {
    MOST_CALLEES = 1000,
    MOST_DECORATORS = 20,
    MOST_HITS_OF_STATEMENT = 1000,
    MOST_HITS_OF_LOOP = 20000
};

void inquiry_free(struct inquiry *inquiry)
{
    arena_free(&inquiry->arena);
    map_free(&inquiry->statements);
}

static const char *name_of(struct db *db, const struct call *call)
{
    return db_function(db, call->function)->name;
}

bool is_constructor(struct db *db, const struct call *call)
{
    return is_listed(short_name(name_of(db, call)), "__init__ initialize");
}

bool is_resumable(struct db *db, const struct call *call)
{
    const char *file = db_function(db, call->function)->file;
    return query_frame_identity(db, call->id) && file && !syntax_of(file, NO_TEXT)->has_hyphens;
}

bool yields(struct db *db, const struct call *call)
{
    return is_resumable(db, call) || is_listed(short_name(name_of(db, call)), "__next__");
}

bool is_generator_expression(struct db *db, const struct call *call)
{
    return text_ends(text_of(name_of(db, call)), TEXT("<genexpr>"));
}

bool is_comprehension(struct db *db, const struct call *call)
{
    return text_ends(text_of(name_of(db, call)), TEXT("comp>")) ||
           is_generator_expression(db, call);
}

bool is_nested_code(struct db *db, const struct call *call)
{
    struct text name = text_of(name_of(db, call));
    return is_comprehension(db, call) || text_ends(name, TEXT("<lambda>")) ||
           has_shape(name, "block ") || text_find(name, TEXT("<ScriptBlock>"));
}

const struct statement *statement_in(struct inquiry *inquiry, const char *file, int64_t line)
{
    int64_t *known = map_at(&inquiry->statements, text_hash(text_of(file)) + (uint64_t)line);
    if (!*known)
        *known = (intptr_t)statement_at(&inquiry->arena, source_file(inquiry->sources, file), line);
    return (const struct statement *)(intptr_t)*known;
}

const struct statement *head_of(struct inquiry *inquiry, const struct function *function)
{
    const struct statement *head = statement_in(inquiry, function->file, function->line);
    for (int i = 0; i < MOST_DECORATORS && is_python(head->syntax) && has_shape(head->text, "@");
         i++)
        head = statement_in(inquiry, function->file, head->last_line + 1);
    return head;
}

bool is_at_statement(const struct execution *execution, struct position at)
{
    return at.line >= execution->statement->first_line &&
           at.line <= execution->statement->last_line &&
           text_equal(text_of(at.file), text_of(execution->file));
}

static bool is_in_statement(const struct execution *self, const struct hit *hit)
{
    return is_at_statement(self, (struct position){hit->file, hit->line});
}

/* A statement of several lines has a hit for each of them, some more than once. One with a block
 * may have had other statements' hits since. */
static void find_first_hit(struct execution *self, struct hit hit)
{
    struct db *db = self->inquiry->db;
    bool has_lines = self->statement->last_line > self->statement->first_line;
    self->first.id = 0;
    for (int i = 0; i < MOST_HITS_OF_STATEMENT; i++) {
        if (is_in_statement(self, &hit))
            self->first = hit;
        if ((self->first.id && (!has_lines || self->first.id != hit.id)) ||
            !query_own_hit_up_to(db, &self->call, hit.id - 1, &hit))
            break;
    }
}

static bool mentions(struct text text, struct text words)
{
    for (struct text word; words.size; words = text_after(words, word.size + 1))
        if ((word = leading_word(words)).size && find_word(text, word))
            return true;
    return false;
}

static void narrow_to_body(struct execution *self, const struct node *block)
{
    struct statement *body = arena_alloc(&self->inquiry->arena, 1, sizeof *body);
    *body = *self->statement;
    body->root = block->first;
    self->statement = body;
}

/* A lambda or a script block that is a call of its own runs only its part of the line. */
static void place_in_lambda(struct execution *self)
{
    struct db *db = self->inquiry->db;
    if (!self->call.id || !is_nested_code(db, &self->call) || is_comprehension(db, &self->call))
        return;
    const struct function *function = db_function(db, self->call.function);
    const struct node *block = last_of_kind(self->statement->root, NODE_BLOCK);
    if (block && block->first->text.size &&
        is_at_statement(self, (struct position){function->file, function->line}))
        narrow_to_body(self, block);
}

/* Each turn of a block that is all on one line is a hit of that line. What is asked about is either
 * of the turn, and then the block's body is the statement, or of the whole line. */
static void place_among_turns(struct execution *self, struct text word)
{
    const struct node *block = self->first.id ? block_begun_by(self, &self->first) : NULL;
    if (block && ((word.data && (!word.size || mentions(block->first->text, word))) ||
                  !is_in_function(self->inquiry, self->call.function,
                                  (struct position){self->file, self->line}))) {
        narrow_to_body(self, block);
        return;
    }
    struct hit first = self->first, before;
    for (int i = 0; self->first.id && block && i < MOST_HITS_OF_STATEMENT &&
                    query_own_hit_up_to(self->inquiry->db, &self->call, first.id - 1, &before);
         i++) {
        find_first_hit(self, before);
        first = self->first.id ? self->first : first;
        block = block_begun_by(self, &first);
    }
    self->first = first;
}

/* Also code that was generated, as a named tuple's is, unless it makes an object's fields. */
bool is_builtin(struct inquiry *inquiry, const struct call *call)
{
    const char *file = db_function(inquiry->db, call->function)->file;
    return !file || (*file == '<' && !is_constructor(inquiry->db, call) &&
                     (!source_file(inquiry->sources, file)->ends.count ||
                      has_shape(text_of(name_of(inquiry->db, call)), "namedtuple_")));
}

/* Goes back from call `last` through the children of `parent` that have ids above `floor`. */
static void gather_callees(struct execution *self, const struct call *parent, int64_t floor,
                           int64_t last, int *budget)
{
    struct db *db = self->inquiry->db;
    struct call child;
    for (; last > floor && (*budget)-- > 0 && query_child_around(db, parent, last, &child) &&
           child.id > floor;
         last = child.id - 1) {
        bool is_opaque = is_builtin(self->inquiry, &child);
        if (!is_opaque && !(child.flags & CALL_GAP))
            self->callees[self->callee_count++] = (struct callee){
                child, .is_generator = is_resumable(db, &child) &&
                                       !find_word(self->statement->text, TEXT("await"))};
        if (is_opaque || is_comprehension(db, &child))
            gather_callees(self, &child, child.id, last, budget);
    }
}

/* As __str__ is to str. */
static bool is_special(struct text method, struct text function)
{
    return is_listed(function, "str repr len next abs int float round hash") &&
           method.size == function.size + 4 && has_shape(method, "__") &&
           text_starts(text_after(method, 2), function);
}

static bool is_named_by(const struct execution *self, const struct call *call,
                        const struct node *node)
{
    struct db *db = self->inquiry->db;
    struct text own = short_name(name_of(db, call)), wanted = node_name(node);
    if (is_ruby(self->statement->syntax) && is_listed(wanted, "super") && self->call.id)
        return text_equal(own, short_name(name_of(db, &self->call)));
    if (node->kind == NODE_INDEX)
        return is_listed(own, "__getitem__ []");
    if (node->kind == NODE_CALL && node->first->kind == NODE_NAME && is_special(own, wanted))
        return true;
    bool is_alike = names_variable(self->statement->syntax, wanted, own) && !has_shape(wanted, "$");
    if (!is_constructor(db, call) || is_alike)
        return is_alike;
    if (is_ruby(self->statement->syntax))
        return is_listed(wanted, "new");
    struct text class = text_between(name_of(db, call), own.data - (own.data > name_of(db, call)));
    return node->kind == NODE_CALL &&
           (is_listed(wanted, "new cls") || (wanted.size && text_ends(class, wanted)));
}

typedef struct {
    const struct node **items;
    size_t count, capacity;
    bool has_branches; /* some of them may not have run */
} node_list;

/* In the order in which they run. A field may be a property, and in Ruby any name a method. */
static void list_callers(const struct execution *self, const struct node *node, bool is_called,
                         node_list *list)
{
    if (node->kind == NODE_BLOCK)
        return;
    bool is_choice = node->kind == NODE_CHOICE;
    const struct node *chosen = is_choice ? chosen_of(self, node) : NULL,
                      *earliest = is_choice ? node->first->next->next : NULL;
    list->has_branches |= is_choice && !chosen;
    if (is_choice)
        list_callers(self, earliest = earliest ? earliest : node->first, false, list);
    if (node->key && !text_equal(node->word, TEXT("=")) && is_python(self->statement->syntax))
        list_callers(self, node->key, false, list);
    if (node->kind == NODE_ASSIGNMENT && is_listed(node->word, "="))
        list_callers(self, earliest = node->first->next, false, list);
    FOR_EACH_CHILD (child, node)
        if (child != earliest && (!chosen || child == chosen))
            list_callers(self, child, node->kind == NODE_CALL && child == node->first, list);
    if (!is_called && node->kind >= NODE_NAME && node->kind <= NODE_CALL)
        *ARRAY_ADD(*list) = node;
}

static bool is_bound(const struct execution *self, const struct node *node)
{
    for (size_t i = 0; i < self->callee_count; i++)
        if (self->callees[i].node == node)
            return true;
    return false;
}

static bool may_have_made(const struct execution *self, const struct node *node,
                          const struct call *call)
{
    return is_named_by(self, call, node) && !is_bound(self, node) &&
           (node->kind != NODE_NAME || !is_python(self->statement->syntax));
}

/* Pairs the nodes and the calls that have one name. Of more calls than nodes the last are taken. */
static void bind_by_name(struct execution *self, const node_list *nodes, size_t last)
{
    const struct call *model = &self->callees[last].call;
    node_list callers = {0};
    size_t calls = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (may_have_made(self, nodes->items[i], model))
            *ARRAY_ADD(callers) = nodes->items[i];
    for (size_t i = 0; i <= last; i++)
        calls += self->callees[i].call.function == model->function;
    bool is_doubtful = calls > callers.count || (calls < callers.count && !self->beginning);
    for (size_t i = last + 1, left = MIN(calls, callers.count); i--;) {
        if (self->callees[i].call.function != model->function)
            continue;
        self->callees[i].node = left && callers.items ? callers.items[--left] : NULL;
        self->callees[i].is_doubtful = is_doubtful;
        self->callees[i].is_ambiguous =
            callers.count > 1 && (is_doubtful || (calls < callers.count && nodes->has_branches));
    }
    free(callers.items);
}

static bool is_left_over(const struct execution *self, const struct callee *callee)
{
    struct db *db = self->inquiry->db;
    struct text name = short_name(name_of(db, &callee->call));
    return !callee->node && callee->call.parent == self->call.id &&
           !is_comprehension(db, &callee->call) &&
           (!has_shape(name, "__") || is_listed(name, "__init__ __call__"));
}

static bool may_call_by_another_name(const struct execution *self, const struct node *node)
{
    if (node->kind != NODE_CALL || is_bound(self, node) || is_well_known(node_name(node)))
        return false;
    struct text called = evaluate(self, node->first).value.spelling;
    if (called.data || node->first->kind != NODE_FIELD)
        return !has_shape(called, "<built-in");
    /* A method of a list, a string or a number is built in. */
    struct text object = evaluate(self, node->first->first).value.spelling;
    return object.size
               ? is_letter(*object.data) || *object.data == '#' || has_shape(object, "<class")
               : !is_well_known(node->first->first->text);
}

/* A function that is called through a variable, or that was decorated, has another name. Such calls
 * are paired in order, if there are as many of them as of nodes that may have made them. */
static void bind_by_order(struct execution *self, const node_list *nodes)
{
    node_list callers = {0};
    size_t calls = 0;
    for (size_t i = 0; i < self->callee_count; i++)
        calls += is_left_over(self, &self->callees[i]);
    for (size_t i = 0; calls && i < nodes->count; i++)
        if (may_call_by_another_name(self, nodes->items[i]))
            *ARRAY_ADD(callers) = nodes->items[i];
    /* While a call is being made, those around it are yet to come. */
    bool are_paired = calls == callers.count || (self->beginning && calls < callers.count);
    for (size_t i = 0, next = 0; are_paired && i < self->callee_count && next < callers.count; i++)
        if (is_left_over(self, &self->callees[i]))
            self->callees[i].node = callers.items[next++];
    free(callers.items);
}

static void find_callees(struct execution *self, int64_t last)
{
    int budget = MOST_CALLEES;
    struct db *db = self->inquiry->db;
    /* Each turn of a comprehension is a hit, and all are one statement. */
    bool is_all_one = self->call.id && is_comprehension(db, &self->call) &&
                      !is_generator_expression(db, &self->call);
    int64_t floor = MAX(is_all_one ? 0 : self->first.after_call, self->call.id);
    if (last <= floor || (!self->first.id && !self->has_variables))
        return;
    self->callees = arena_alloc(&self->inquiry->arena, (size_t)MIN(last - floor, MOST_CALLEES),
                                sizeof *self->callees);
    gather_callees(self, &self->call, floor, MIN(last, self->call.id + self->call.descendants),
                   &budget);
    self->has_all_callees = budget >= 0;
    for (size_t i = 0, j = self->callee_count; i + 1 < j--; i++) {
        struct callee later = self->callees[i];
        self->callees[i] = self->callees[j];
        self->callees[j] = later;
    }
    node_list nodes = {0};
    struct map functions = {0};
    list_callers(self, self->statement->root, false, &nodes);
    for (size_t i = self->callee_count; i--;)
        if (!(*map_at(&functions, self->callees[i].call.function))++)
            bind_by_name(self, &nodes, i);
    bind_by_order(self, &nodes);
    map_free(&functions);
    free(nodes.items);
}

/* How far the lane had come when the statement is looked at. */
struct progress {
    struct point point;
    int64_t hit, call;
    bool is_beginning; /* that call is just being made */
    struct text word;  /* a block's turn is meant if it has one of these, or if this is empty */
};

/* Ruby's `def size = @size` has no hit. */
static bool is_endless_method(struct inquiry *inquiry, const struct call *call)
{
    if (!call->id || !db_summary(inquiry->db)->changes ||
        query_role(inquiry->db, call) >= ROLE_PACKAGE)
        return false;
    const struct statement *head = head_of(inquiry, db_function(inquiry->db, call->function));
    return is_ruby(head->syntax) && head->root->kind == NODE_RETURN;
}

static struct execution *execution_until(struct inquiry *inquiry, const struct call *call,
                                         struct position at, struct progress progress)
{
    struct execution *self = arena_alloc(&inquiry->arena, 1, sizeof *self);
    struct hit last;
    struct call child;
    bool has_lines = query_own_hit_up_to(inquiry->db, call, progress.hit, &last);
    if (!at.file && has_lines)
        at = (struct position){last.file, last.line};
    /* A generator that passes on another's items goes on in the middle of its line. */
    if (!at.file && query_frame_identity(inquiry->db, call->id) &&
        query_child_around(inquiry->db, call, progress.call, &child))
        at = query_position_calling(inquiry->db, call, &child);
    bool is_endless = !has_lines && is_endless_method(inquiry, call);
    if (is_endless)
        at = (struct position){db_function(inquiry->db, call->function)->file,
                               db_function(inquiry->db, call->function)->line};
    *self = (struct execution){inquiry,
                               *call,
                               at.file,
                               at.line,
                               statement_in(inquiry, at.file, at.line),
                               .start = progress.point,
                               .end = progress.point};
    if (self->statement->text.size)
        self->line = self->statement->first_line;
    if (has_lines) {
        self->last = last;
        find_first_hit(self, last);
        place_among_turns(self, progress.word);
        place_in_lambda(self);
    }
    if (self->first.id)
        self->start = point_at_hit(inquiry->db, &self->first);
    else if (is_endless)
        self->start = point_at_entry(inquiry->db, call);
    /* A coroutine may go on in the middle of a line. */
    self->has_variables =
        db_summary(inquiry->db)->changes && self->statement->text.size &&
        (self->first.id || is_endless || query_frame_identity(inquiry->db, call->id));
    self->beginning = progress.is_beginning ? progress.call : 0;
    find_callees(self, progress.call);
    return self;
}

const struct execution *execution_of_change(struct inquiry *inquiry, const struct change *change)
{
    struct db *db = inquiry->db;
    struct call call = {.lane = change->lane};
    struct point end = point_after(change);
    query_call(db, change->call, &call);
    for (struct change next; query_change(db, end.change, &next) && next.call == change->call &&
                             next.after_hit == change->after_hit &&
                             end.change < change->id + MOST_CALLEES;)
        end = point_after(&next);
    struct change_texts texts = {0};
    query_change_texts(db, change, &texts);
    struct position at = query_position(db, change->position);
    const struct node *root = statement_in(inquiry, at.file, at.line)->root;
    struct text label = buffer_text(&texts.label);
    bool is_of_line = root->kind == NODE_ASSIGNMENT && text_equal(root->first->text, label);
    struct execution *self = execution_until(
        inquiry, &call, at,
        (struct progress){end, change->after_hit, .call = change->after_call,
                          .word = is_of_line || block_with(root, label) ? NO_TEXT : label});
    change_texts_free(&texts);
    if (!self->first.id)
        self->start = point_before(change);
    return self;
}

static struct progress progress_at_return(struct db *db, const struct call *call)
{
    return (struct progress){point_at_return(db, call), query_first_hit_past(db, call) - 1,
                             .call = call->id + call->descendants, .word = TEXT("return")};
}

const struct execution *execution_of_hit(struct inquiry *inquiry, const struct hit *hit)
{
    struct db *db = inquiry->db;
    const struct statement *statement = statement_in(inquiry, hit->file, hit->line);
    struct stop stop = {.kind = STOP_LINE, .hit = *hit};
    query_call(db, hit->call, &stop.call);
    struct call call = stop.call;
    bool goes_on = true;
    for (int i = 0; goes_on && i < MOST_HITS_OF_STATEMENT; i++)
        goes_on = stop_move(db, &WHOLE_TRACE, &stop, STRIDE_OVER, false) &&
                  stop.kind == STOP_LINE && statement->last_line > statement->first_line &&
                  stop.hit.line >= statement->first_line && stop.hit.line <= statement->last_line;
    struct progress progress = stop.kind != STOP_LINE
                                   ? progress_at_return(db, &call)
                                   : (struct progress){point_at_hit(db, &stop.hit), stop.hit.id - 1,
                                                       .call = stop.hit.after_call};
    progress.word = TEXT("");
    return execution_until(inquiry, &call, (struct position){hit->file, hit->line}, progress);
}

const struct execution *execution_of_return(struct inquiry *inquiry, const struct call *call)
{
    struct progress progress = progress_at_return(inquiry->db, call);
    const struct execution *last = execution_until(inquiry, call, (struct position){0}, progress);
    struct position own = last_own_position(last);
    return own.file ? execution_until(inquiry, call, own, progress) : last;
}

const struct execution *execution_of_call(struct inquiry *inquiry, const struct call *caller,
                                          const struct call *below)
{
    struct db *db = inquiry->db;
    struct call child = *below;
    query_child_around(db, caller, below->id, &child);
    return execution_until(
        inquiry, caller, query_position_calling(db, caller, &child),
        (struct progress){
            point_at_call(db, below), query_first_hit_after(db, below) - 1, below->id, true,
            is_constructor(db, below) ? TEXT("new") : short_name(name_of(db, below))});
}

const struct execution *execution_at(struct inquiry *inquiry, const struct call *call, int64_t time)
{
    struct db *db = inquiry->db;
    if (time >= call->end)
        return execution_of_return(inquiry, call);
    return execution_until(
        inquiry, call, (struct position){0},
        (struct progress){point_at_time(db, call->lane, time),
                          query_first_hit_from(db, call->lane, time + 1) - 1,
                          .call = query_first_call_from(db, call->lane, time + 1) - 1,
                          .word = TEXT("puts print p pp printf warn write")});
}

const struct execution *execution_before(const struct execution *later)
{
    struct hit hit;
    if (!query_own_hit_up_to(later->inquiry->db, &later->call, later->first.id - 1, &hit))
        return NULL;
    return execution_until(
        later->inquiry, &later->call, (struct position){0},
        (struct progress){later->start, hit.id, .call = later->first.after_call});
}

const struct execution *execution_of_text(struct inquiry *inquiry, struct standpoint standpoint,
                                          struct text text)
{
    struct execution *self = arena_alloc(&inquiry->arena, 1, sizeof *self);
    *self = (struct execution){inquiry, .start = standpoint.point, .end = standpoint.point};
    if (query_call(inquiry->db, standpoint.call, &self->call))
        self->file = db_function(inquiry->db, self->call.function)->file;
    const struct syntax *syntax = source_file(inquiry->sources, self->file)->syntax;
    /* Ruby's tokens are the nearest to those of any language. */
    self->statement = statement_of_text(&inquiry->arena,
                                        syntax->names ? syntax : syntax_of(".rb", NO_TEXT), text);
    return self;
}

/* While a loop runs, its frame stays on its line or on those indented below it. */
const struct execution *execution_of_first_turn(const struct execution *loop, int64_t *turn)
{
    struct db *db = loop->inquiry->db;
    struct hit hit = loop->first, first_end = {0}, next = {0};
    int64_t last_line =
                last_line_under(source_file(loop->inquiry->sources, loop->file), loop->statement),
            passed = 0;
    bool was_in_body = false, has_left = false;
    *turn = 0;
    for (struct hit later = hit; !has_left && passed++ < MOST_HITS_OF_LOOP &&
                                 query_own_hit_up_to(db, &loop->call, hit.id - 1, &hit);
         later = hit) {
        has_left = hit.line < loop->line || hit.line > last_line;
        if (is_in_statement(loop, &hit) && (was_in_body || last_line == loop->line)) {
            ++*turn;
            first_end = hit;
            next = later;
        }
        was_in_body = !is_in_statement(loop, &hit);
    }
    /* A generator's loop began in an earlier call. */
    if (!has_left && (passed > MOST_HITS_OF_LOOP || is_resumable(db, &loop->call)))
        *turn = -1;
    if (*turn <= 0)
        return loop;
    return execution_until(
        loop->inquiry, &loop->call, (struct position){loop->file, loop->line},
        (struct progress){point_at_hit(db, &next), first_end.id, .call = next.after_call});
}

/* A call may take no time that the clock can tell. */
static bool has_ended(const struct execution *execution, const struct callee *callee)
{
    return callee->call.end <= execution->end.time && callee->call.id != execution->beginning;
}

const struct callee *callee_of(const struct execution *execution, const struct node *node)
{
    for (size_t i = 0; i < execution->callee_count; i++)
        if (execution->callees[i].node == node && !execution->callees[i].is_generator &&
            has_ended(execution, &execution->callees[i]))
            return &execution->callees[i];
    return NULL;
}

bool is_unplaced(const struct execution *execution, const struct callee *callee)
{
    struct db *db = execution->inquiry->db;
    return (!callee->node || callee->is_doubtful || callee->is_generator) &&
           has_ended(execution, callee) &&
           (!is_comprehension(db, &callee->call) || is_generator_expression(db, &callee->call));
}
