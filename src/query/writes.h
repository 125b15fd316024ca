#pragma once

/* Every write, as SQL to select from. Their order is that of `id`, or more cheaply of
 * `row`, then `line`. */
#define ALL_WRITES                                                                       \
    "(SELECT w.id + coalesce(l.id - r.first_line, 0) AS id, w.id AS row, l.id AS line, " \
    "w.stream AS stream, w.missing AS missing, "                                         \
    "coalesce(l.time, w.time) AS time, coalesce(l.lane, w.lane) AS lane, "               \
    "coalesce(l.call, w.call) AS call, "                                                 \
    "coalesce(CAST(l.text || char(10) AS BLOB), w.bytes) AS bytes "                      \
    "FROM write w LEFT JOIN write_lines r ON r.write = w.id "                            \
    "LEFT JOIN line l ON l.id BETWEEN r.first_line AND r.last_line) AS every_write"
