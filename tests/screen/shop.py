"""A small trace whose every figure is known, in the form that viztracer writes."""
import json

from terminal import span, thread


def call(name, line, start, duration, tid=1, result=None, **arguments):
    values = {"func_args": arguments} if arguments else {}
    if result is not None:
        values["return_value"] = result
    return {**span(f"{name} (shop.py:{line})", start, duration, tid, **values), "cat": "fee"}


def printed(time, text, tid=1):
    return {"ph": "i", "cat": "INSTANT", "name": "print - " + text, "pid": 1, "tid": tid,
            "ts": time * 1000, "s": "g"}


def document(events):
    return json.dumps({"traceEvents": events, "viztracer_metadata": {"version": "0.17.1"}})


EVENTS = [
    thread(1, "main"), thread(2, "worker"),
    call("run", 1, 0, 1000),
    call("load", 10, 10, 90),
    *(call("find", 20, 20 + 10 * i, 5, key=str(i)) for i in range(6)),
    printed(95, "loaded 6 items\n"),
    call("process", 30, 100, 200, order="1041", result="True"),
    call("price", 40, 110, 100, result="12.5"),
    printed(250, "order 1041 \033[32mok\033[0m\n"),
    call("process", 30, 300, 600, order="1042", result="False"),
    call("price", 40, 310, 400, result="-3.5"),
    call("check_total", 88, 750, 100, total="-3.5", strict="False", result="False"),
    printed(800, "order 1042: total is -3.50\n"),
    call("report", 50, 910, 40),
    printed(920, "summary: "),
    call("footer", 60, 960, 20),
    printed(970, "1 failed\n"),
    call("upload", 70, 500, 350, tid=2),
    printed(820, "retrying upload (2/5)\n", tid=2),
]
TRACE = document(EVENTS)
