dnl What recording needs.
PKG_CHECK_MODULES([DW], [libdw])
AC_CHECK_HEADER([libiberty/demangle.h], [], [AC_MSG_ERROR([libiberty's demangle.h is needed])])
CORE_CFLAGS="$CORE_CFLAGS $DW_CFLAGS"
CORE_LIBS="$CORE_LIBS $DW_LIBS -liberty"
AC_CHECK_TOOL([STRIP], [strip], [:])
