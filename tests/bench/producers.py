"""Other tools' traces of real programs. Each function makes one at `path`."""
import programs

# asyncio's own log of its work, through the standard library's logging.
LOGGING = """\
import asyncio, logging, socket, sys
logging.basicConfig(filename=sys.argv[1], level=logging.DEBUG,
                    format="%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s")
async def main():
    for _ in range(int(sys.argv[2])):
        _, writer = await asyncio.open_connection(sock=socket.socketpair()[0])
        writer.close()
        await writer.wait_closed()
asyncio.run(main(), debug=True)
"""
COMPILING = "import compileall, os; compileall.compile_dir(os.path.dirname(os.__file__), 1)"

PAGE = """\
<body><script>
function step(left) {
    const row = document.body.appendChild(document.createElement("p"));
    row.textContent = `row ${left} is ${row.offsetTop} from the top`;
    if (document.body.childElementCount > 20) document.querySelector("p").remove();
    if (left) setTimeout(step, 1, left - 1);
}
step(%d);
</script>
"""


def strace(bench, path):
    bench.run(bench.need("strace"), "-f", "-ttt", "-T", "-o", path, "sh", "-c",
              "tar c /usr/include /usr/lib/python3* | wc; ls -lR /usr/include")


def perf_script(bench, path):
    data = bench.fresh("perf.data")
    bench.run(bench.need("perf"), "record", "-g", "-e", "cpu-clock", "-F", 20000, "-o", data,
              programs.PYTHON, "-X", f"pycache_prefix={bench.fresh('pycache')}", "-c", COMPILING)
    with open(path, "wb") as file:
        bench.run("perf", "script", "-i", data, stdout=file)


def log(bench, path):
    bench.run(programs.PYTHON, "-c", LOGGING, path, bench.calls // 50)


def otlp(bench, path):
    programs.recorded(bench, programs.docutils(bench, 1 + bench.calls // 2_000_000), "spans.db",
                      "--args")
    bench.run(bench.tracetui, "export", "spans.db", "--to", "otlp", "-o", path)


def viztracer_json(bench, path):
    docutils = programs.docutils(bench, 1 + bench.calls // 1_000_000)
    bench.run(bench.viztracer(), "--tracer_entries", bench.calls, "--log_func_args",
              "--log_func_retval", "-o", "viztracer.json", *docutils.command[1:],
              env={**programs.ENVIRONMENT, "PYTHONPATH": "/usr/lib/python3/dist-packages"})
    (bench.dir / "viztracer.json").rename(path)


def uftrace_json(bench, path):
    data = bench.fresh("sqlite.uftrace")
    bench.run(bench.need("uftrace"), "record", "--no-event", "-a", "-d", data,
              *programs.sqlite(bench).command[:-1],
              programs.PARCELS.replace("15000", str(bench.calls // 1000)))
    with open(path, "wb") as file:
        bench.run("uftrace", "dump", "--chrome", "-d", data, stdout=file)


def chromium(bench, path, form):
    """It is given a page on disk, and can resolve no host's name."""
    steps = bench.calls // 500
    (bench.dir / "page.html").write_text(PAGE % steps)
    bench.run(bench.need("chromium"), "--headless", "--no-sandbox", "--disable-gpu",
              "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
              f"--user-data-dir={bench.fresh('chromium')}", f"--virtual-time-budget={steps * 5}",
              "--trace-startup=*,disabled-by-default-devtools.timeline",
              "--trace-startup-duration=0", f"--trace-startup-format={form}",
              f"--trace-startup-file={path}", "--dump-dom", bench.dir / "page.html")


def chromium_json(bench, path):
    chromium(bench, path, "json")


def chromium_protobuf(bench, path):
    chromium(bench, path, "proto")
