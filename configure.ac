AC_INIT([tracetui], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects std-options tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_PROG_AWK
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

PKG_CHECK_MODULES([CORE], [sqlite3 >= 3.37 zlib libzstd libarchive libcjson libpcre2-8 >= 10.32])
PKG_CHECK_MODULES([CURSES], [ncursesw >= 6.1])
AC_CHECK_PROG([MANDOC], [mandoc], [mandoc])
AC_CHECK_PROG([TIC], [tic], [tic])
AS_IF([test -z "$TIC"], [AC_MSG_ERROR([ncurses' tic is needed])])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
m4_include([build-aux/record.m4])
# Of what libarchive can use, only these are needed for the formats that we read. Its shared library
# brings in libxml2, ICU and C++'s too, and loading those doubles the time that a command takes to
# start. So where the system has a static one, that is used.
ARCHIVE_NEEDS="-lnettle -lzstd -llzma -lbz2"
AC_MSG_CHECKING([for a static libarchive])
saved_libs=$LIBS
static_archive=$(echo "$CORE_LIBS" | sed "s/-larchive/-l:libarchive.a $ARCHIVE_NEEDS -lz/")
LIBS=$static_archive
AC_LINK_IFELSE([AC_LANG_PROGRAM([int archive_read_support_format_zip_streamable(void *);
                                 int archive_read_support_format_tar(void *);
                                 int archive_read_support_filter_xz(void *);],
                                [return archive_read_support_format_zip_streamable(0) +
                                        archive_read_support_format_tar(0) +
                                        archive_read_support_filter_xz(0);])],
               [CORE_LIBS=$static_archive; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
LIBS=$saved_libs
AC_SUBST([STATIC_LIBS], ["-larchive $ARCHIVE_NEEDS $($PKG_CONFIG --static --libs sqlite3 zlib libpcre2-8 ncursesw libdw) -liberty -lm"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
              [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])],
              [], [enable_sanitizers=no])
AC_ARG_ENABLE([fuzzing], [AS_HELP_STRING([--enable-fuzzing], [the same, and for libFuzzer too])],
              [enable_sanitizers=$enableval])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZE="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
       SANITIZE_PROBE="-fsanitize=undefined -fsanitize-undefined-trap-on-error"])
AS_IF([test "$enable_fuzzing" = yes], [SANITIZE="$SANITIZE -fsanitize=fuzzer-no-link"])
AC_SUBST([SANITIZE])
AC_SUBST([SANITIZE_PROBE])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([unit tests: $have_check, -Werror: $enable_werror, sanitizers: $enable_sanitizers])
