ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include -I$(top_builddir) \
	-DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"' -DSYSCONFDIR='"$(sysconfdir)"'
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(SANITIZER_CFLAGS) \
	$(LIB_CFLAGS) $(DAEMON_CFLAGS) $(CLIENT_CFLAGS) $(CMOCKA_CFLAGS)

EXTRA_DIST = autogen.sh LICENSE .ci .clang-format .clang-tidy setup.cfg \
	bench debian docs examples scripts tests/e2e tests/fixtures tests/fuzz tests/programs tests/vm

dist-hook:
	find "$(distdir)" -name __pycache__ -prune -exec rm -rf {} +

# A preloaded agent looks for this symbol.
PROGRAM_LINK_FLAGS = -Wl,--dynamic-list=$(srcdir)/build-aux/inert.sym -Wl,--as-needed
EXTRA_DIST += build-aux/inert.sym build-aux/cc-in-root

# Each top folder's fragment adds to these.
bin_PROGRAMS =
noinst_LIBRARIES =
CLEANFILES =

include agent/local.am
include lib/local.am
include daemon/local.am
include client/local.am
include tests/local.am

# What is installed beside the programs.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = include/gprof-agent.pc
man_MANS = man/gprof-agent.3

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions

if TOOLS
man_MANS += man/gprofctl.1 man/gprofd.8
dist_bashcompletion_DATA = completion/bash/gprofctl completion/bash/gprofd
dist_zshcompletion_DATA = completion/zsh/_gprofctl
# Laid out as they are here, so that their links hold.
nobase_doc_DATA = $(wildcard $(addprefix $(srcdir)/,README.md LICENSE docs/* examples/*.* examples/fleet/*))
systemdunit_DATA = systemd/gprofd.service
dist_systemdunit_DATA = systemd/gprofd.socket systemd/gprofd-agent.socket
pkgdata_DATA = systemd/profile.conf
endif

# Filled in by make rather than by configure, so that they hold the directories in full.
TEMPLATED = include/gprof-agent.pc man/gprof-agent.3 man/gprofctl.1 man/gprofd.8 \
	systemd/gprofd.service systemd/profile.conf
TEMPLATE_VARIABLES = VERSION prefix bindir libdir includedir sysconfdir pkgdatadir docdir \
	AGENT_STATIC_FLAGS COUNT_CFLAGS

$(TEMPLATED): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SED) $(foreach name,$(TEMPLATE_VARIABLES),-e 's|@$(name)@|$($(name))|g') $< >$@

CLEANFILES += $(TEMPLATED)
EXTRA_DIST += $(TEMPLATED:=.in)
