"""Real programs for the benchmarks. Each is copied, so that it counts as the program's own code."""
import collections
import os
import pathlib
import shutil
import subprocess

from measure import Missing

PYTHON = "/usr/bin/python3"

# Each distorts the time that a program takes alone.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if name not in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")}

Program = collections.namedtuple("Program", "name command")

PUBLISH = """\
import itertools, pydoc_data.topics, sys
from docutils.core import publish_parts

quiet = {"report_level": 5, "halt_level": 5}
pages = itertools.cycle(sorted(pydoc_data.topics.topics.items()))
for title, text in itertools.islice(pages, int(sys.argv[1])):
    parts = publish_parts(text, writer_name="html5", settings_overrides=quiet)
    print(f"{title}: {len(parts['whole'])} characters")
"""

DOCUMENT = """\
$LOAD_PATH.unshift __dir__
require "rdoc/rdoc"
files = Dir[File.join(__dir__, "rdoc/markup/*.rb")].sort.first(Integer(ARGV[0]))
RDoc::RDoc.new.document(["--quiet", "--dry-run", "--ri", *files])
"""

PARCELS = """\
CREATE TABLE parcel(id INTEGER PRIMARY KEY, town TEXT, grams INTEGER);
WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i < 15000)
INSERT INTO parcel SELECT i, printf('town %d', i * 7919 % 503), i * 31 % 2000 FROM n;
CREATE INDEX by_town ON parcel(town);
SELECT town, count(*), avg(grams) FROM parcel GROUP BY town ORDER BY 3 DESC LIMIT 20;
"""

# Few systems list Debian's sources, so this has a list of its own.
BUILD_SQLITE = """\
mkdir -p lists/partial
echo 'deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' \\
     'http://deb.debian.org/debian bookworm main' >sources.list
for job in update 'source --download-only sqlite3'; do
    apt-get -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \\
            -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" $job
done
tar xf sqlite3_*.orig.tar.xz --strip-components=1
make -f Makefile.linux-gcc TOP=. BCC=gcc sqlite3.c shell.c
gcc -g -pg -mfentry sqlite3.c shell.c -o sqlite3 -lm
"""


def copy_of(bench, name, *asking):
    """A directory that holds a copy of the library whose path that command prints."""
    home = bench.dir / f"own-{name}"
    if not home.exists():
        done = subprocess.run(asking, capture_output=True, text=True)
        if done.returncode:
            raise Missing(name)
        library = pathlib.Path(done.stdout.strip())
        shutil.copytree(library.parent / name, home / name)
        if library.is_file():
            shutil.copy(library, home)
    return home


def python_package(bench, name):
    return copy_of(bench, name, bench.need(PYTHON), "-c",
                   f"print(__import__('{name}').__path__[0])")


def docutils(bench, pages=10):
    script = python_package(bench, "docutils") / "publish.py"
    script.write_text(PUBLISH)
    return Program("docutils", [PYTHON, script, pages])


def rdoc(bench, files=10):
    home = copy_of(bench, "rdoc", bench.need("ruby"), "-e",
                   "puts $LOAD_PATH.resolve_feature_path('rdoc')[1]")
    (home / "document.rb").write_text(DOCUMENT)
    return Program("rdoc", ["ruby", home / "document.rb", files])


def networkx(bench):
    """It makes a million calls."""
    tests = python_package(bench, "networkx") / "networkx/algorithms/centrality"
    return Program("pytest on networkx", [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider",
                                          tests])


def sqlite(bench):
    """SQLite's shell, built from the amalgamation. It makes 3.6 million calls."""
    home = bench.dir / "own-sqlite"
    if not (home / "sqlite3").exists():
        bench.need("apt-get"), bench.need("tclsh")
        bench.fresh(home.name).mkdir()
        bench.run("sh", "-ec", BUILD_SQLITE, cwd=home)
    return Program("SQLite", [home / "sqlite3", ":memory:", PARCELS])


def alone(bench, program):
    return bench.run(*program.command, env=ENVIRONMENT)


def recorded(bench, program, db, *options):
    return bench.run(bench.tracetui, "record", "-q", *options, "-o", bench.fresh(db), "--",
                     *program.command, env=ENVIRONMENT)
