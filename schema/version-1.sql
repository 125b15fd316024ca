-- How a file of format version 1 differs: a table that is gone, and views that stand in for later
-- tables. Upgrading fills those tables from the views.

CREATE TABLE instant (
    id INTEGER PRIMARY KEY,
    lane INTEGER,
    time INTEGER,
    call INTEGER,
    name TEXT,
    arguments TEXT
);

CREATE VIEW event AS
SELECT id, lane, time, call, 0 AS position, name, arguments AS fields FROM instant;
CREATE VIEW event_kind AS SELECT :EVENT_KIND_INSTANT AS id, 'instant' AS name;
CREATE VIEW stream AS
SELECT :STREAM_STDOUT AS id, 'stdout' AS name UNION ALL SELECT :STREAM_STDERR, 'stderr';
CREATE VIEW thrown AS SELECT id AS call FROM call WHERE flags & :CALL_THREW;
