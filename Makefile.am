ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include -I$(top_builddir) \
	-DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"' -DSYSCONFDIR='"$(sysconfdir)"'
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(SANITIZER_CFLAGS) \
	$(LIB_CFLAGS) $(DAEMON_CFLAGS) $(CLIENT_CFLAGS) $(CMOCKA_CFLAGS)

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = autogen.sh LICENSE
bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
TESTS = $(check_PROGRAMS)

AGENT_SOURCE_FILES =
AGENT_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include \
	-I$(top_srcdir)/agent/arch/$(ARCH)

LIB_LINK = libgprofd.a $(LIB_LIBS) -lm
DAEMON_LINK = libdaemon.a $(LIB_LINK) $(DAEMON_LIBS)
CLIENT_LINK = libclient.a $(LIB_LINK) $(CLIENT_LIBS)
LDADD = $(LIB_LINK) $(CMOCKA_LIBS)

if TOOLS
noinst_LIBRARIES += libgprofd.a libdaemon.a libclient.a
endif
libdaemon_a_SOURCES =
libclient_a_SOURCES =
libgprofd_a_SOURCES = \
	include/wire.h \
	lib/base/array.c lib/base/array.h \
	lib/base/buffer.c lib/base/buffer.h \
	lib/base/cleanup.h \
	lib/base/error.c lib/base/error.h \
	lib/base/pool.c lib/base/pool.h \
	lib/base/reader.h \
	lib/base/table.c lib/base/table.h \
	lib/profile/profile.c lib/profile/profile.h

include build-aux/parts/unwind.am
include build-aux/parts/agent.am
include build-aux/parts/symbols.am
include build-aux/parts/client.am
include build-aux/parts/gprof.am
include build-aux/parts/exports.am
include build-aux/parts/daemon.am
include build-aux/parts/packaging.am
