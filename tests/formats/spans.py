"""One trace as Jaeger, Zipkin and OTLP's protocol buffers have it."""
import json
import os
import struct

from harness import Case

START = 1767182400 * 10**6
# Its id, parent, name, service, start, duration and tags.
SPANS = [("0b", "0a", "SELECT", "store", 20, 30, {"db.system": "sqlite"}),
         ("0c", "0a", "charge", "shop", 60, 10, {"error": "card declined"}),
         ("0a", None, "GET /pay", "shop", 0, 100, {})]

PRODUCER = """
import sys
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

kept, provider = InMemorySpanExporter(), TracerProvider(resource=Resource({"service.name": "shop"}))
provider.add_span_processor(SimpleSpanProcessor(kept))
tracer = provider.get_tracer("test")
with tracer.start_as_current_span("GET /pay") as request:
    request.set_attributes({"n": -3, "ratio": 0.1, "ok": True, "tags": ["a", "b"],
                            "token": "x" * 9})
    request.add_event("cache miss", {"key": "k"})
    try:
        with tracer.start_as_current_span("charge"):
            raise ValueError("card declined")
    except ValueError:
        pass
for span in kept.get_finished_spans():
    open(span.name[:3], "wb").write(encode_spans([span]).SerializeToString())
    print(span.end_time - span.start_time)
"""


def jaeger():
    spans = [{"traceID": "ab", "spanID": id.lstrip("0"), "operationName": name,
              "references": [{"refType": "CHILD_OF", "spanID": parent}] if parent else [],
              "startTime": START + start, "duration": duration, "processID": f"p-{service}",
              "tags": [{"key": "otel.status_description" if key == "error" else key, "value": value}
                       for key, value in tags.items()]
              + [{"key": "error", "type": "bool", "value": "error" in tags}],
              "logs": [{"timestamp": START + start + 1,
                        "fields": [{"key": "event", "value": f"in {name}"}]}]}
             for id, parent, name, service, start, duration, tags in SPANS]
    return {"traceID": "ab", "spans": spans,
            "processes": {f"p-{name}": {"serviceName": name} for name in ("shop", "store")}}


def zipkin(spans=SPANS):
    return [{"traceId": "ab", "id": id, "parentId": parent, "name": name, "tags": tags,
             "timestamp": START + start, "duration": duration,
             "localEndpoint": {"serviceName": service},
             "annotations": [{"timestamp": START + start + 1, "value": f"in {name}"}]}
            for id, parent, name, service, start, duration, tags in spans]


def framed(messages):
    return b"".join(struct.pack(">I", len(each)) + each for each in messages)


class Spans(Case):
    def compressed(self, messages):
        """As the collector's file exporter writes with `compression: zstd`."""
        return framed(self.run_program(self.need_program("zstd"), "-c", input=each).stdout
                      for each in messages)

    def test_json_messages_that_are_compressed_one_by_one(self):
        content = self.compressed(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [
            {"name": name, "startTimeUnixNano": START * 1000, "endTimeUnixNano": START * 1000 + 5,
             "attributes": [{"key": "noise", "value": {"stringValue": os.urandom(size).hex()}}]}
        ]}]}]}).encode() for name, size in (("large", 1_500_000), ("small", 1), ("last", 1)))
        db = self.load(content)
        self.assertEqual((set(self.top(db)), self.notices(db)), ({"large", "small", "last"}, {}))
        db = self.load(content[:-5])
        self.assertEqual((set(self.top(db)), self.notices(db)),
                         ({"large", "small"}, {"compressed streams cut or damaged": 1}))

    def test_jaeger_and_zipkin_give_the_same_calls(self):
        for number, document in enumerate((jaeger(), {"data": [jaeger()]}, zipkin(), [zipkin()])):
            with self.subTest(number):
                db = self.load(json.dumps(document, indent=number % 2 or None))
                self.assertEqual(
                    [(row["function"], row["depth"], row["thread"], row["duration_ns"], row["args"],
                      row["exception"]) for row in self.rows("calls", db)],
                    [("GET /pay", 0, "shop", 100_000, {"trace_id": "ab"}, None),
                     ("SELECT", 1, "shop", 30_000,
                      {"db.system": "sqlite", "service.name": "store"}, None),
                     ("charge", 1, "shop", 10_000, {}, "Error: card declined")])
                self.assertEqual(
                    [(row["function"], row["text"]) for row in self.rows("output", db)],
                    [(name, f"in {name}") for name in ("GET /pay", "SELECT", "charge")])
                self.assertEqual(self.notices(db), {})

    def test_a_server_may_share_its_client_s_span(self):
        spans = zipkin([("0c", "0b", "query", "store", 30, 10, {}),
                        ("0b", "0a", "serve", "store", 20, 40, {}),
                        ("0b", "0a", "call", "shop", 10, 60, {}),
                        ("0a", None, "root", "shop", 0, 100, {})])
        spans[1]["shared"] = True
        db = self.load(json.dumps(spans))
        self.assertEqual([(row["function"], row["depth"]) for row in self.rows("calls", db)],
                         [("root", 0), ("call", 1), ("serve", 2), ("query", 3)])

    def test_a_cut_list_keeps_its_whole_spans(self):
        db = self.load(json.dumps(zipkin()[::-1])[:-40])
        self.assertEqual(set(self.top(db)), {"GET /pay", "charge"})
        self.assertEqual(sum(self.notices(db).values()), 1)

    def test_protocol_buffers_from_the_sdk_bare_and_framed(self):
        producers = self.need(os.environ.get("TRACETUI_PRODUCERS"), "OpenTelemetry's SDK")
        inner, outer = map(int, self.run_program(f"{producers}/python3", "-c",
                                                 PRODUCER).stdout.split())
        requests = [(self.dir / name).read_bytes() for name in ("cha", "GET")]
        for content in (b"".join(requests), framed(requests), self.compressed(requests)):
            db = self.load(content)
            request, charge = self.rows("calls", db)
            self.assertEqual((request["thread"], request["duration_ns"], charge["duration_ns"],
                              charge["depth"], charge["exception"]),
                             ("shop", outer, inner, 1, "ValueError: card declined"))
            self.assertEqual(len(request["args"].pop("trace_id")), 32)
            self.assertEqual(request["args"], {"n": -3, "ratio": 0.1, "ok": True,
                                               "tags": ["a", "b"], "token": "<masked>"})
            self.assertEqual(self.rows("output", db)[0]["text"], "cache miss key=k")
            self.assertEqual(set(self.top(self.load(content[:-9]))), {"charge"})
