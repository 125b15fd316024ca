# One make for the whole tree. Each fragment adds its files to the lists begun here.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir) $(CORE_CFLAGS) $(CHECK_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS) $(SANITIZE)
ARFLAGS = cr
LDADD = libtracetui.a $(CORE_LIBS) -lm
EMBED = $(AM_V_GEN)$(MKDIR_P) generated && $(SHELL) $(srcdir)/build-aux/embed

bin_PROGRAMS = tracetui
tracetui_SOURCES =
tracetui_LDADD = $(LDADD)

# All that the program and the unit tests share.
noinst_LIBRARIES = libtracetui.a
libtracetui_a_SOURCES =
nodist_libtracetui_a_SOURCES =

noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
TESTS =
EXTRA_DIST = NEWS README.md build-aux/check build-aux/demo build-aux/embed build-aux/packages.d \
	build-aux/prepare samples/nginx.conf samples/words.sh samples/words.strace
CLEANFILES = $(nodist_libtracetui_a_SOURCES)

include tests/tests.am
include tests/faults/faults.am
include tests/harm/harm.am
include tests/system/system.am
include schema/schema.am
include src/analysis/analysis.am
include src/attach/attach.am
include src/base/base.am
include src/cli/cli.am
include src/console/console.am
include src/export/export.am
include src/formats/formats.am
include src/lens/lens.am
include src/load/load.am
include src/native/native.am
include src/probes/probes.am
include src/query/query.am
include src/record/record.am
include src/rules/rules.am
include src/values/values.am
include src/spill/spill.am
include src/store/store.am
include src/trace/trace.am
include ui/ui.am
include man/man.am
include build-aux/portable.am

nodist_libtracetui_a_SOURCES += generated/ansi_terminal.c
EXTRA_DIST += ui/screen/ansi.terminfo
generated/ansi_terminal.c: ui/screen/ansi.terminfo
	$(AM_V_at)$(MKDIR_P) generated && $(TIC) -I -0 -q -Q2 $(srcdir)/ui/screen/ansi.terminfo | grep -o 'b64:[^ ]*' | tr -d '\n' >$@.txt && test -s $@.txt
	$(EMBED) ansi_terminal $@.txt >$@ && rm $@.txt

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = build-aux/completion/tracetui.bash
dist_zshcompletion_DATA = build-aux/completion/_tracetui

# A rule that fails leaves no half-made file to be taken for whole.
.DELETE_ON_ERROR:
