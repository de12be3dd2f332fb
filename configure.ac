AC_PREREQ([2.69])
AC_INIT([gprofd], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([include/wire.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$host],
    [x86_64-*-linux-gnu | aarch64-*-linux-gnu], [],
    [AC_MSG_ERROR([gprofd runs on x86_64 and aarch64 Linux with glibc, and this is $host.
docs/architecture.md says what a port to another CPU needs.])])
AC_SUBST([ARCH], [$host_cpu])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [cr])
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([agent-only],
    [AS_HELP_STRING([--enable-agent-only], [build libgprof-agent alone, which needs only libc])])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AC_ARG_WITH([sanitizer],
    [AS_HELP_STRING([--with-sanitizer=LIST], [build all but the agent with -fsanitize=LIST])])
AC_ARG_WITH([systemdunitdir],
    [AS_HELP_STRING([--with-systemdunitdir=DIR], [systemd units @<:@PREFIX/lib/systemd/system@:>@])],
    [], [with_systemdunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdunitdir], [$with_systemdunitdir])

AC_MSG_CHECKING([for glibc 2.28 or later])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <features.h>
#if !__GLIBC_PREREQ(2, 28)
#error
#endif]])], [AC_MSG_RESULT([yes])], [AC_MSG_ERROR([gprofd needs glibc 2.28 or later])])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-truncation -Wstrict-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wmissing-prototypes -Wundef -Wvla -Wwrite-strings"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#ifndef __clang__
#error
#endif]])],
    [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-unknown-warning-option"],
    [FREESTANDING_CFLAGS=-fno-tree-loop-distribute-patterns])
# A forked child copies each page that it writes, so the agent keeps its small variables together.
AC_MSG_CHECKING([whether large variables can be kept apart])
saved_CFLAGS=$CFLAGS
PACKED_DATA_CFLAGS="-mcmodel=medium -mlarge-data-threshold=800"
CFLAGS="$CFLAGS -Werror $PACKED_DATA_CFLAGS"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[int variable;]])], [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no]); PACKED_DATA_CFLAGS=])
CFLAGS=$saved_CFLAGS
AC_SUBST([PACKED_DATA_CFLAGS])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AS_IF([test -n "$with_sanitizer" && test "$with_sanitizer" != no],
    [SANITIZER_CFLAGS="-fsanitize=$with_sanitizer -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([WARNING_CFLAGS])
AC_SUBST([FREESTANDING_CFLAGS])
AC_SUBST([SANITIZER_CFLAGS])

AS_IF([test "$enable_agent_only" != yes], [
    PKG_CHECK_MODULES([LIB],
        [libelf >= 0.171 libdw >= 0.171 jansson >= 2.11 zlib >= 1.2.9 liblzma >= 5.0], [],
        [AC_MSG_ERROR([$LIB_PKG_ERRORS. Run scripts/install-deps.])])
    PKG_CHECK_MODULES([DAEMON], [libevent >= 2.1.8 libevent_pthreads sqlite3 >= 3.24], [],
        [AC_MSG_ERROR([$DAEMON_PKG_ERRORS. Run scripts/install-deps.])])
    PKG_CHECK_MODULES([CLIENT], [ncursesw >= 6.0], [],
        [AC_MSG_ERROR([$CLIENT_PKG_ERRORS. Run scripts/install-deps.])])
    AC_CHECK_LIB([iberty], [cplus_demangle_v3_callback], [LIB_LIBS="$LIB_LIBS -liberty"],
        [AC_MSG_ERROR([libiberty is missing. Run scripts/install-deps.])])
    AC_CHECK_LIB([iberty], [rust_demangle_callback], [AC_DEFINE([HAVE_RUST_DEMANGLE_CALLBACK], [1])],
        [AC_MSG_WARN([this libiberty is too old to demangle Rust's names])])
    PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
        [AC_MSG_NOTICE([cmocka is missing, so "make check" will fail])])
])
AM_CONDITIONAL([TOOLS], [test "$enable_agent_only" != yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
