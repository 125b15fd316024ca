dnl What recording needs.
PKG_CHECK_MODULES([DW], [libdw])
CORE_CFLAGS="$CORE_CFLAGS $DW_CFLAGS"
CORE_LIBS="$CORE_LIBS $DW_LIBS"
AC_CHECK_TOOL([STRIP], [strip], [:])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
