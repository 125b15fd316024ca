-- The public part of a database; see tracetui-db(5). The program uses these definitions and not
-- those in the file, so a view can be added or changed within a format version. query/sql.c
-- lists those that a scope narrows; no other view may read one of them.

CREATE VIEW calls AS SELECT * FROM all_calls;

-- Text that starts with # has [ID] in place of each value that is a row of `value`.
CREATE VIEW arguments AS
SELECT v.call AS call_id,
       a.key AS name,
       CASE WHEN a.type = 'array' AND v.arguments GLOB '#*'
            THEN (SELECT json_extract(s.json, '$') FROM value s
                  WHERE s.id = CAST(substr(a.value, 2) AS INTEGER))
            ELSE a.value END AS value
FROM call_value v, json_each(ltrim(v.arguments, '#')) a;

CREATE VIEW results AS
SELECT call AS call_id,
       json_extract(CASE WHEN result GLOB '#*'
                         THEN (SELECT json FROM value WHERE id = CAST(substr(result, 3) AS INTEGER))
                         ELSE result END, '$') AS value,
       exception
FROM call_value WHERE result IS NOT NULL OR exception IS NOT NULL;

CREATE VIEW functions AS
SELECT id AS function_id, name AS function, file, line, calls, total AS total_ns, self AS self_ns,
       min AS min_ns, median AS median_ns, p95 AS p95_ns, max AS max_ns
FROM function WHERE kind = :FUNCTION_RAN;

CREATE VIEW threads AS
SELECT name AS thread, pid, tid, process, calls FROM thread;

CREATE VIEW output AS
SELECT o.id AS line,
       o.text AS text,
       (SELECT name FROM stream WHERE id = o.stream) AS stream,
       CASE WHEN (SELECT clock FROM trace) <> :CLOCK_KIND_ORDER THEN o.time END AS time_ns,
       t.name AS thread,
       nullif(o.call, 0) AS call_id,
       f.name AS function
FROM line o
JOIN lane l ON l.id = o.lane
JOIN thread t ON t.id = l.thread
LEFT JOIN call c ON c.id = o.call
LEFT JOIN function f ON f.id = c.function;

CREATE VIEW fragments AS
SELECT o.id AS line,
       coalesce(g.first_byte, 0) AS first_byte,
       CASE WHEN g.line IS NULL THEN o.text
            ELSE CAST(substr(CAST(o.text AS BLOB), g.first_byte + 1, g.size) AS TEXT) END AS text,
       CASE WHEN (SELECT clock FROM trace) <> :CLOCK_KIND_ORDER
            THEN coalesce(g.time, o.time) END AS time_ns,
       t.name AS thread,
       nullif(coalesce(g.call, o.call), 0) AS call_id
FROM line o
LEFT JOIN fragment g ON g.line = o.id
JOIN lane l ON l.id = coalesce(g.lane, o.lane)
JOIN thread t ON t.id = l.thread;

CREATE VIEW instants AS
SELECT e.time AS time_ns,
       t.name AS thread,
       nullif(e.call, 0) AS call_id,
       e.name AS name,
       CASE WHEN e.fields GLOB '#*'
            THEN (SELECT json FROM value WHERE id = CAST(substr(e.fields, 3) AS INTEGER))
            ELSE e.fields END AS arguments
FROM event e JOIN lane l ON l.id = e.lane JOIN thread t ON t.id = l.thread
WHERE e.id < :MOST_ROWS;

CREATE VIEW counters AS
SELECT c.name AS name, t.pid AS pid, r.time AS time_ns, r.value AS value
FROM counter c JOIN thread t ON t.id = c.thread
    CROSS JOIN reading r ON r.id >= c.first_reading AND r.id < c.first_reading + c.reading_count;

CREATE VIEW flows AS
SELECT name, cause AS from_call_id, effect AS to_call_id FROM flow;

-- Unless its outcome was stated, a run that returned may still have failed, so that is not known.
-- Of an async run, only the last stretch of its first function can end it by an exception.
CREATE VIEW runs AS
SELECT r.id AS run, r.name AS name, r.call AS call_id, r.start AS start_ns,
       r.finish - r.start AS duration_ns,
       coalesce(
           CASE said.outcome WHEN :OUTCOME_FAILED THEN 'failed'
                             WHEN :OUTCOME_UNFINISHED THEN 'unfinished' END,
           (SELECT 'unfinished' FROM run_root o CROSS JOIN call c ON c.id = o.call
            WHERE o.run = r.id AND c.flags & :CALL_UNFINISHED),
           CASE WHEN said.outcome = :OUTCOME_OK AND said.status IS NULL THEN 'ok' END,
           (SELECT CASE WHEN c.flags & :CALL_THREW THEN 'failed' END
            FROM run_root o CROSS JOIN call c ON c.id = o.call
            WHERE o.run = r.id AND c.function = (SELECT function FROM call WHERE id = r.call)
            ORDER BY c.start DESC, c.id DESC),
           CASE said.outcome WHEN :OUTCOME_OK THEN 'ok' END) AS outcome,
       CASE WHEN said.status GLOB '[0-9][0-9][0-9]' THEN CAST(said.status AS INTEGER)
            ELSE said.status END AS status
FROM run r LEFT JOIN run_outcome said ON said.run = r.id;

CREATE VIEW run_roots AS SELECT run, call AS call_id FROM run_root;

CREATE VIEW lines AS
SELECT file, line, hits, total AS total_ns, self AS self_ns FROM source_line;

CREATE VIEW hits AS
SELECT h.time AS time_ns, nullif(h.call, 0) AS call_id, l.file AS file, l.line AS line,
       nullif(s.position, 0) AS "column"
FROM hit h JOIN statement s ON s.id = h.statement JOIN source_line l ON l.id = s.source_line;

CREATE VIEW notices AS SELECT kind, count, place FROM notice;
CREATE VIEW properties AS SELECT key, value FROM property;
CREATE VIEW sources AS SELECT path, content FROM source;

-- Since version 2

CREATE VIEW all_calls AS
SELECT c.id AS call_id,
       CASE WHEN c.up > 0 THEN c.id - c.up END AS parent_id,
       t.name AS thread,
       c.depth AS depth,
       f.name AS function,
       CASE WHEN (SELECT clock FROM trace) <> :CLOCK_KIND_ORDER THEN c.start END AS start_ns,
       CASE WHEN c.flags & :CALL_UNTIMED THEN NULL
            WHEN c.flags & :CALL_UNCOUNTED AND NOT c.flags & :CALL_CONTINUED THEN NULL
            ELSE c.duration END AS duration_ns,
       CASE WHEN c.flags & :CALL_UNTIMED THEN NULL
            WHEN c.flags & :CALL_UNCOUNTED AND NOT c.flags & :CALL_CONTINUED THEN NULL
            WHEN c.below < c.duration THEN c.duration - c.below ELSE 0 END AS self_ns,
       c.flags & :CALL_UNFINISHED <> 0 AS unfinished,
       c.id + c.descendants AS last_descendant_id,
       c.function AS function_id,
       c.compensated AS compensated_ns,
       c.cpu AS cpu_ns,
       c.flags & :CALL_THREW <> 0 AS threw,
       c.allocations AS allocations,
       c.gc_count AS gc_count,
       c.gc_time AS gc_ns
FROM lane l
JOIN thread t ON t.id = l.thread
JOIN call c ON c.id BETWEEN l.first_call AND l.first_call + l.call_count - 1
CROSS JOIN function f ON f.id = c.function  -- last, so that rows come in order of id
WHERE f.kind = :FUNCTION_RAN;

CREATE VIEW events AS
SELECT k.name AS kind,
       e.time AS time_ns,
       t.name AS thread,
       nullif(e.call, 0) AS call_id,
       e.name AS name,
       CASE WHEN e.fields GLOB '#*'
            THEN (SELECT json FROM value WHERE id = CAST(substr(e.fields, 3) AS INTEGER))
            ELSE e.fields END AS fields
FROM event_kind k
CROSS JOIN event e ON e.id > k.id * :MOST_ROWS AND e.id < (k.id + 1) * :MOST_ROWS
JOIN lane l ON l.id = e.lane
JOIN thread t ON t.id = l.thread;

CREATE VIEW system AS
SELECT e.time AS time_ns,
       t.name AS thread,
       nullif(e.call, 0) AS call_id,
       f.name AS function,
       json_extract(coalesce(v.json, e.fields), '$.kind') AS kind,
       e.name AS operation,
       json_extract(coalesce(v.json, e.fields), '$.target') AS target,
       json_extract(coalesce(v.json, e.fields), '$.error') AS error,
       json_extract(coalesce(v.json, e.fields), '$.detail') AS detail
FROM event_kind k
CROSS JOIN event e ON e.id > k.id * :MOST_ROWS AND e.id < (k.id + 1) * :MOST_ROWS
JOIN lane l ON l.id = e.lane
JOIN thread t ON t.id = l.thread
LEFT JOIN value v ON e.fields GLOB '#*' AND v.id = CAST(substr(e.fields, 3) AS INTEGER)
LEFT JOIN call c ON c.id = e.call
LEFT JOIN function f ON f.id = c.function
WHERE k.name = 'system';

CREATE VIEW streams AS SELECT name AS stream FROM stream;

CREATE VIEW frames AS
SELECT c.id AS call_id, a.file AS at_file, a.line AS at_line,
       p.file AS caller_file, p.line AS caller_line, nullif(f.parked, 0) AS parked_ns
FROM call c
LEFT JOIN frame f ON f.call = c.id
LEFT JOIN call_site s ON s.id = (c.id - 1) / :CALL_SITES_A_ROW + 1
LEFT JOIN position a ON a.id = f.at
LEFT JOIN position p ON p.id = coalesce(
    nullif(f.called_from, 0), unicode(substr(s.positions, (c.id - 1) % :CALL_SITES_A_ROW + 1, 1)) - 1)
WHERE f.call OR p.id;

CREATE VIEW variables AS
SELECT v.id AS change_id,
       v.time AS time_ns,
       t.name AS thread,
       nullif(v.call, 0) AS call_id,
       f.name AS function,
       p.file AS file,
       p.line AS line,
       CASE v.kind WHEN :VARIABLE_LOCAL THEN 'local' WHEN :VARIABLE_GLOBAL THEN 'global'
                   WHEN :VARIABLE_FIELD THEN 'field' ELSE 'item' END AS kind,
       CASE WHEN v.value IS NULL THEN 'deleted'
            WHEN v.flags & :CHANGE_ARGUMENT THEN 'argument'
            WHEN v.flags & :CHANGE_SEEN THEN 'seen'
            WHEN v.flags & :CHANGE_IN_PLACE THEN 'changed' ELSE 'set' END AS how,
       v.name AS name,
       v.through AS through,
       json_extract(coalesce(s.json, v.value), '$') AS value,
       nullif(v.owner, 0) AS owner,
       nullif(v.identity, 0) AS identity
FROM change v
CROSS JOIN lane l ON l.id = v.lane
CROSS JOIN thread t ON t.id = l.thread
LEFT JOIN value s ON v.value GLOB '#*' AND s.id = CAST(substr(v.value, 3) AS INTEGER)
LEFT JOIN position p ON p.id = v.position
LEFT JOIN call c ON c.id = v.call
LEFT JOIN function f ON f.id = c.function
WHERE v.kind < :VARIABLE_FRAME;
