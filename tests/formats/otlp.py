"""OpenTelemetry spans."""
import json

from harness import Case

START = 1767182400 * 10**9


def span(name, parent, start, end, **rest):
    return {"traceId": "ab", "spanId": name.encode().hex(), "name": name,
            "parentSpanId": parent.encode().hex().upper(), "startTimeUnixNano": str(START + start),
            "endTimeUnixNano": START + end, **rest}


def attributes(**values):
    return [{"key": key.replace("_", "."), "value": value} for key, value in values.items()]


def batch(*spans, service="shop"):
    resource = {"attributes": attributes(service_name={"stringValue": service})}
    return json.dumps({"resourceSpans": [{"resource": resource,
                                          "scopeSpans": [{"spans": spans}]}]}) + "\n"


class Spans(Case):
    def call(self, db, name):
        return self.rows("calls", db, "--function", name)[0]

    def test_concurrent_children_keep_their_parent(self):
        db = self.load(batch(span("query", "right", 30, 40), service="store")
                       + batch(span("left", "root", 10, 50), span("right", "root", 20, 70),
                               span("late", "root", 90, 130))
                       + batch(span("root", "", 0, 100)))
        self.assertEqual({name: (row["calls"], row["total_ns"], row["self_ns"])
                          for name, row in self.top(db).items()},
                         {"root": (1, 100, 30), "left": (1, 40, 40), "right": (1, 50, 40),
                          "query": (1, 10, 10), "late": (1, 40, 40)})
        query = self.call(db, "query")
        self.assertEqual([row["function"] for row in self.rows("stack", db, "--call",
                                                               query["call_id"])],
                         ["root", "right", "query"])
        self.assertEqual(query["args"], {"service.name": "store"})

    def test_a_flow_leads_to_each_child_on_another_lane(self):
        db = self.load(batch(span("root", "", 10, 100), span("a", "root", 10, 50),
                             span("b", "root", 10, 40), span("c", "root", 10, 200),
                             span("skewed", "root", 5, 20)))
        names = {call["call_id"]: call["function"] for call in self.rows("calls", db)}
        self.assertEqual({(names[row["from_call_id"]], names[row["to_call_id"]], row["name"])
                          for row in self.rows("sql", db, "SELECT * FROM flows")},
                         {("root", "b", "child"), ("root", "c", "child")})
        self.assertEqual(self.notices(db), {})

    def test_unrelated_spans_do_not_nest(self):
        db = self.load(batch(span("one", "", 0, 100), span("two", "", 10, 20)))
        self.assertEqual((self.call(db, "one")["self_ns"], self.call(db, "two")["depth"]), (100, 0))

    def test_attributes_events_and_errors(self):
        given = attributes(n={"intValue": "9007199254740993"}, on={"boolValue": True},
                           more={"arrayValue": {"values": [{"kvlistValue": {
                               "values": attributes(k={"doubleValue": 0.5})}}]}})
        thrown = attributes(exception_type={"stringValue": "Late"})
        db = self.load(batch(span("root", "", 0, 9), span(
            "pay", "root", 1, 8, attributes=given, status={"code": 2, "message": "timed out"},
            events=[{"name": "exception", "timeUnixNano": START + 5, "attributes": thrown}])))
        pay = self.call(db, "pay")
        self.assertEqual(pay["args"], {"n": 9007199254740993, "on": True, "more": [{"k": 0.5}]})
        self.assertEqual(pay["exception"], "Late: timed out")
        self.assertEqual([(row["text"], row["stream"], row["function"], row["time_ns"])
                          for row in self.rows("output", db)],
                         [("exception exception.type=Late", "stderr", "pay", 5)])

    def test_an_event_during_a_child_is_its_own_span_s(self):
        def events(*times):
            return [{"name": "note", "timeUnixNano": START + time} for time in times]
        db = self.load("[" + batch(span("root", "", 0, 100, events=events(0, 25, 100))) + ","
                       + batch(span("a", "root", 0, 50),
                               span("b", "root", 20, 100, events=events(35)),
                               span("c", "b", 30, 40, events=events(30, 40))) + "]")
        self.assertEqual([(row["time_ns"], row["function"]) for row in self.rows("output", db)],
                         [(0, "root"), (25, "root"), (30, "c"), (35, "b"), (40, "c"),
                          (100, "root")])

    def test_faults_are_counted(self):
        cut = batch(span("whole", "gone", 0, 1), span("cut", "", 0, 1))[:-30] + "\n"
        db = self.load(cut + batch(span("a", "b", 0, 5), *[span("b", "a", 1, 2)] * 2))
        self.assertEqual({name: row["calls"] for name, row in self.top(db).items()},
                         {"whole": 1, "a": 1, "b": 1})
        self.assertEqual(self.notices(db), {
            "damaged stretches skipped": 1, "repeated spans skipped": 1,
            "spans that are their own ancestor": 1, "spans whose parent is not in the file": 1})

    def test_spans_across_the_reader_s_window(self):
        spans = [{"name": "f", "startTimeUnixNano": 10**18 + 10 * i,
                  "endTimeUnixNano": 10**18 + 10 * i + 5, "events": [{"name": f"line {i}"}],
                  "attributes": [{"key": "pad", "value": {"stringValue": "x" * 3000}}]}
                 for i in range(900)]
        db = self.load(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
        self.assertEqual([row["text"] for row in self.rows("output", db)],
                         [f"line {i}" for i in range(900)])
        self.assertEqual((self.top(db)["f"]["calls"], self.notices(db)), (900, {}))

    def test_a_line_cut_anywhere_spares_the_next(self):
        first = batch(span("cut", "", 0, 1, attributes=attributes(n={"intValue": 1})))
        db = self.load("".join(first[:size] + "\n" + batch(span(f"s{size}", "", size, size + 1))
                               for size in range(len(first))))
        self.assertEqual(set(self.top(db)), {"cut", *(f"s{size}" for size in range(len(first)))})

    def test_the_service_may_follow_its_spans(self):
        request = json.loads(batch(span("root", "", 0, 1)))
        request["resourceSpans"] = [dict(reversed(request["resourceSpans"][0].items()))]
        self.assertEqual(self.call(self.load(json.dumps(request)), "root")["thread"], "shop")

    def test_streams_and_flags_of_our_own_export(self):
        events = [{"name": "oops",
                   "attributes": attributes(log_iostream={"stringValue": "stderr"})}]
        db = self.load(batch(span("root", "", 0, 9, events=events, attributes=attributes(
            tracetui_unfinished={"boolValue": True}))))
        self.assertEqual([(row["text"], row["stream"]) for row in self.rows("output", db)],
                         [("oops", "stderr")])
        root = self.call(db, "root")
        self.assertEqual((root["unfinished"], root["args"]), (True, {"trace_id": "ab"}))

    def test_one_trace_of_more_spans_than_memory_holds(self):
        pairs = 140_000
        form = ('{"spanId":"%x","parentSpanId":"%x","name":"%s","startTimeUnixNano":%d,'
                '"endTimeUnixNano":%d},')
        children = "".join(form % (2 * i, 1, "step", 10 * i, 10 * i + 8)
                           + form % (2 * i + 1, 2 * i, "leaf", 10 * i + 1, 10 * i + 4)
                           for i in range(1, pairs + 1))
        db = self.load('{"resourceSpans":[{"scopeSpans":[{"spans":[%s{"spanId":"1","name":"main",'
                       '"startTimeUnixNano":10,"endTimeUnixNano":%d}]}]}]}'
                       % (children, 10 * pairs + 10))
        self.assertEqual({name: (row["calls"], row["self_ns"])
                          for name, row in self.top(db).items()},
                         {"main": (1, 2 * pairs), "step": (pairs, 5 * pairs),
                          "leaf": (pairs, 3 * pairs)})
