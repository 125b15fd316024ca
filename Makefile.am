# One make for the whole tree. Each fragment adds its files to the lists begun here.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir) $(CORE_CFLAGS)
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
dist_man_MANS = man/tracetui.1 man/tracetui-db.5
TESTS =
EXTRA_DIST = README.md build-aux/check build-aux/demo build-aux/embed build-aux/packages.d \
	build-aux/prepare samples/words.sh samples/words.strace
CLEANFILES = $(nodist_libtracetui_a_SOURCES)

include tests/tests.am
include src/core.am
include src/console/console.am
include src/export/export.am
include src/formats/formats.am
include src/record/record.am
include ui/ui.am
