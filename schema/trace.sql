-- The tables of a tracetui database, laid out for size and speed. Times are nanoseconds from the
-- start of the trace. Numbered kinds and flags are those of src/trace/model.h, and layout.h has the
-- rest.
--
-- A table never changes once it is released: a new format version adds tables, and in an older file
-- they read as empty, or as version-1.sql says. build-aux/schema turns these files into C. It
-- numbers the columns of each table that has a "Columns in C" line.

CREATE TABLE trace (
    duration INTEGER,
    clock INTEGER,      -- enum clock_kind
    origin INTEGER,     -- time 0 on that clock
    measured INTEGER,   -- a bit for each enum measure that the trace holds
    calls INTEGER,
    gap INTEGER         -- the function that stands for time that was not recorded, or 0
);

CREATE TABLE property (id INTEGER PRIMARY KEY, key TEXT, value TEXT);
CREATE TABLE notice (id INTEGER PRIMARY KEY, kind TEXT, count INTEGER, place TEXT);
CREATE TABLE source (path TEXT PRIMARY KEY, content TEXT);

CREATE TABLE thread (
    id INTEGER PRIMARY KEY,
    name TEXT,
    pid TEXT,
    tid TEXT,
    process TEXT,
    calls INTEGER
);

-- One stack of calls over time. Its calls, slices, hits and instants have consecutive ids.
CREATE TABLE lane (
    id INTEGER PRIMARY KEY,
    thread INTEGER,
    kind INTEGER,
    first_call INTEGER,
    call_count INTEGER,
    depths INTEGER,
    start INTEGER,
    finish INTEGER,
    first_slice INTEGER,
    slice_count INTEGER,
    first_hit INTEGER,
    hit_count INTEGER,
    first_instant INTEGER,
    instant_count INTEGER
);

-- Columns in C: FUNCTION_ROW
CREATE TABLE function (
    id INTEGER PRIMARY KEY,
    name TEXT,
    file TEXT,
    line INTEGER,
    kind INTEGER,       -- enum function_kind
    -- Wall time, over the whole trace.
    calls INTEGER,
    total INTEGER,
    self INTEGER,
    min INTEGER,
    median INTEGER,
    p95 INTEGER,
    max INTEGER,
    first_start INTEGER
);

-- Lane by lane, in order of start, each parent before its children: so the key is the only index
-- needed. A row stops where the rest are defaults, which for most is before `descendants`.
-- Columns in C: STORED
CREATE TABLE call (
    id INTEGER PRIMARY KEY,
    function INTEGER,
    depth INTEGER,
    up INTEGER,         -- id less the parent's id; 0 for no parent
    start INTEGER,
    duration INTEGER,
    compensated INTEGER,
    descendants INTEGER DEFAULT 0,
    below INTEGER DEFAULT 0,    -- what is not its self; so also for each measure
    compensated_below INTEGER DEFAULT 0,
    flags INTEGER DEFAULT 0,
    cpu INTEGER,
    cpu_below INTEGER,
    allocations INTEGER,
    allocations_below INTEGER,
    gc_count INTEGER,
    gc_count_below INTEGER,
    gc_time INTEGER,
    gc_time_below INTEGER,
    samples INTEGER,
    samples_below INTEGER,
    weight INTEGER,
    weight_below INTEGER
);

-- Arguments and results may refer to rows of `value`; src/store/values.c has the encoding.
CREATE TABLE call_value (
    call INTEGER PRIMARY KEY,
    arguments TEXT,     -- a JSON object
    result TEXT,        -- a JSON value
    exception TEXT
);

-- How busy each depth is during a stretch of a lane, so that a timeline need not read its calls.
-- Columns in C: TILE
CREATE TABLE tile (
    id INTEGER PRIMARY KEY,
    start INTEGER,
    finish INTEGER,
    around INTEGER,     -- the innermost call that lasts through all of it, or 0
    depth INTEGER,      -- the depth below that call
    busy BLOB           -- a byte for each depth from there: 1 (barely) to 255 (throughout)
);

-- Merged trees, so that totals need not read calls; src/trace/subtotal.c has their encoding.
-- A slice is of a stretch of one lane. Calls that lie in none are read as rows.
CREATE TABLE slice (
    id INTEGER PRIMARY KEY,
    first_call INTEGER,
    call_count INTEGER, -- 0 for totals that have no timeline
    paths BLOB
);

-- A time bucket: all calls that start in a stretch of time. The last is of the whole trace.
CREATE TABLE era (
    id INTEGER PRIMARY KEY,
    start INTEGER,
    finish INTEGER,
    functions BLOB,     -- a tree with every function outermost. Either is NULL if it would not pay
    paths BLOB
);

CREATE TABLE slowest (
    function INTEGER PRIMARY KEY,
    is_all INTEGER,     -- whether it has no other calls
    calls BLOB          -- varints: the steps from one id to the next
);

-- Long runs of siblings that call one function. Outermost calls have minus their lane as parent.
CREATE TABLE repeat (
    parent INTEGER,
    first_call INTEGER,
    last_call INTEGER,
    count INTEGER,
    total INTEGER,
    PRIMARY KEY (parent, first_call)
) WITHOUT ROWID;

-- The console: the bytes as written, and the lines that they left.
-- Columns in C: WRITE_ROW
CREATE TABLE write (
    id INTEGER PRIMARY KEY,
    stream INTEGER,
    time INTEGER,
    lane INTEGER,
    call INTEGER,
    missing INTEGER,    -- bytes after these that the trace lacks; NULL if it is not known how many
    bytes BLOB
);

-- Columns in C: LINE
CREATE TABLE line (
    id INTEGER PRIMARY KEY,
    stream INTEGER,
    time INTEGER,       -- these three are of its first fragment
    lane INTEGER,
    call INTEGER,
    fragments INTEGER,
    text TEXT,
    styles BLOB         -- varints: size, foreground, background, attributes; NULL if plain
);

-- What the fragments of each LINES_A_BLOCK lines have, so that a narrowed view can pass over them.
-- Columns in C: BLOCK
CREATE TABLE line_block (
    id INTEGER PRIMARY KEY,
    first_time INTEGER,
    last_time INTEGER,
    streams INTEGER,    -- a bit for each, by stream_bit
    threads INTEGER     -- likewise, by thread_bit
);

-- Only for lines with more than one.
CREATE TABLE fragment (
    line INTEGER,
    first_byte INTEGER,
    size INTEGER,
    time INTEGER,
    lane INTEGER,
    call INTEGER,
    PRIMARY KEY (line, first_byte)
) WITHOUT ROWID;

-- Where each fragment lies among the calls, in order of place and line.
-- Columns in C: PLACEMENT
CREATE TABLE placement (
    id INTEGER PRIMARY KEY,
    -- The number of lanes, plus the last call to have started on its lane or minus that lane.
    place INTEGER,
    line INTEGER,
    call INTEGER
);

-- Its readings have consecutive ids, in order of time.
CREATE TABLE counter (
    id INTEGER PRIMARY KEY,
    thread INTEGER,
    name TEXT,
    min REAL,
    max REAL,
    first_reading INTEGER,
    reading_count INTEGER
);
CREATE TABLE reading (id INTEGER PRIMARY KEY, time INTEGER, value REAL);

CREATE TABLE flow (id INTEGER PRIMARY KEY, cause INTEGER, effect INTEGER, name TEXT);
CREATE INDEX flow_by_cause ON flow (cause);
CREATE INDEX flow_by_effect ON flow (effect);

CREATE TABLE run (id INTEGER PRIMARY KEY, name TEXT, call INTEGER, start INTEGER, finish INTEGER);
CREATE TABLE run_root (run INTEGER, call INTEGER, PRIMARY KEY (run, call)) WITHOUT ROWID;
CREATE INDEX run_root_by_call ON run_root (call);

-- Every line that can run, the statements on it, and each time that one ran.
CREATE TABLE source_line (
    id INTEGER PRIMARY KEY,
    file TEXT,
    line INTEGER,
    hits INTEGER,
    total INTEGER,
    self INTEGER,
    first_hit INTEGER
);
CREATE TABLE statement (id INTEGER PRIMARY KEY, source_line INTEGER, position INTEGER);
-- Columns in C: HIT_ROW
CREATE TABLE hit (
    id INTEGER PRIMARY KEY,
    statement INTEGER,
    time INTEGER,
    call INTEGER,
    after_call INTEGER  -- the last call to have started on its lane, or NULL
);

-- Since version 2

-- A text dump keeps this, and not the version in the file's header.
CREATE TABLE format (version INTEGER);

-- The first two are those of enum stream.
CREATE TABLE stream (id INTEGER PRIMARY KEY, name TEXT);

CREATE TABLE value (id INTEGER PRIMARY KEY, json TEXT);

-- What happened at one moment. Its id gives its kind (see event_id), so the events of a kind are a
-- range of ids: lane by lane, in order of time.
-- Columns in C: EVENT_ROW
CREATE TABLE event (
    id INTEGER PRIMARY KEY,
    lane INTEGER,
    time INTEGER,
    call INTEGER,
    position INTEGER,   -- of that call, or 0
    name TEXT,
    fields TEXT         -- a JSON object, stored as a result is
);
CREATE TABLE event_kind (id INTEGER PRIMARY KEY, name TEXT);

-- A line of source at which some frame stood.
CREATE TABLE position (id INTEGER PRIMARY KEY, file TEXT, line INTEGER);
CREATE TABLE write_position (write INTEGER PRIMARY KEY, position INTEGER);
CREATE TABLE line_position (line INTEGER PRIMARY KEY, position INTEGER);

-- A write that stands for a series: one for each of these lines, of its text and a line feed.
-- They have the ids from its own onwards.
CREATE TABLE write_lines (write INTEGER PRIMARY KEY, first_line INTEGER, last_line INTEGER);

-- Only for calls that have any of these.
-- Columns in C: FRAME
CREATE TABLE frame (
    call INTEGER PRIMARY KEY,
    at INTEGER DEFAULT 0,           -- the position at which it was seen, or last stood
    called_from INTEGER DEFAULT 0,  -- that of its parent, when it began
    parked INTEGER DEFAULT 0        -- a part of the call's `below`
);

-- Most recorded calls have only `called_from`, so that is kept here instead if it is small. A row has
-- a character for each of CALL_SITES_A_ROW calls, whose code is one more than the position.
CREATE TABLE call_site (id INTEGER PRIMARY KEY, positions TEXT);

-- The calls that have CALL_THREW.
CREATE TABLE thrown (call INTEGER PRIMARY KEY);

-- Only for runs whose outcome was stated.
CREATE TABLE run_outcome (run INTEGER PRIMARY KEY, outcome INTEGER, status TEXT);

-- A new value of a variable, a field or an item: lane by lane, in order of time.
-- Columns in C: CHANGE_ROW
CREATE TABLE change (
    id INTEGER PRIMARY KEY,
    lane INTEGER,
    time INTEGER,
    call INTEGER,
    after_call INTEGER, -- the last call and the last hit to have started, on this lane or before it
    after_hit INTEGER,
    position INTEGER,
    kind INTEGER,       -- enum variable_kind
    flags INTEGER,      -- enum change_flag
    owner INTEGER,      -- these three are identities, or 0
    identity INTEGER,
    frame INTEGER,
    name TEXT,
    through TEXT,
    value TEXT          -- stored as a result is; NULL once it is deleted
);

-- Lists of changes (see enum change_list), in order of list, hash of the name, time and change.
-- Columns in C: LISTED
CREATE TABLE change_index (
    id INTEGER PRIMARY KEY,
    list INTEGER,
    change INTEGER
);
