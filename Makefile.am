ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include -I$(top_builddir) \
	-DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"' -DSYSCONFDIR='"$(sysconfdir)"'
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(SANITIZER_CFLAGS) \
	$(LIB_CFLAGS) $(DAEMON_CFLAGS) $(CLIENT_CFLAGS) $(CMOCKA_CFLAGS)

EXTRA_DIST = autogen.sh LICENSE .ci .clang-format .clang-tidy setup.cfg \
	bench debian docs examples scripts tests/e2e tests/fixtures tests/fuzz tests/programs

dist-hook:
	find "$(distdir)" -name __pycache__ -prune -exec rm -rf {} +

# ---- The agent

AGENT_SOURCE_FILES = \
	agent/agent.c agent/agent.h \
	agent/api.c \
	agent/mode.h \
	agent/settings.c agent/settings.h \
	agent/base/sys.c agent/base/sys.h \
	agent/base/tally.c agent/base/tally.h \
	agent/base/text.c agent/base/text.h \
	agent/base/vector.c agent/base/vector.h \
	agent/collect/harvest.c agent/collect/harvest.h \
	agent/collect/ledger.c agent/collect/ledger.h \
	agent/collect/stack.c agent/collect/stack.h \
	agent/collect/tasks.c agent/collect/tasks.h \
	agent/collect/wall.c agent/collect/wall.h \
	agent/count/arc_layout.h \
	agent/count/arc_table.c agent/count/arc_table.h \
	agent/count/gmon.c agent/count/gmon.h \
	agent/count/patch.c agent/count/patch.h \
	agent/count/runtime.c \
	agent/count/switch.c agent/count/switch.h \
	agent/host/confine.c agent/host/confine.h \
	agent/host/exec.c \
	agent/host/process.c \
	agent/host/seccomp.c agent/host/seccomp.h \
	agent/host/signal_stack.c \
	agent/host/syscall.c \
	agent/host/threads.c \
	agent/host/wrap.h \
	agent/modules/maps.c agent/modules/maps.h \
	agent/modules/module.c agent/modules/module.h \
	agent/modules/modules.c agent/modules/modules.h \
	agent/sample/labels.c agent/sample/labels.h \
	agent/sample/ring.c agent/sample/ring.h \
	agent/sample/sampler.c agent/sample/sampler.h \
	agent/sample/signal_layout.h \
	agent/sample/thread.c agent/sample/thread.h \
	agent/send/actions.c agent/send/actions.h \
	agent/send/backlog.c agent/send/backlog.h \
	agent/send/batch.c agent/send/batch.h \
	agent/send/credentials.c agent/send/credentials.h \
	agent/send/dial.c agent/send/dial.h \
	agent/send/frame.c agent/send/frame.h \
	agent/send/link.c agent/send/link.h \
	agent/send/mailbox.c agent/send/mailbox.h \
	agent/send/requests.c agent/send/requests.h \
	agent/send/sender.c agent/send/sender.h \
	agent/send/service.c agent/send/service.h \
	lib/gmon/writer.c \
	$(UNWIND_SOURCE_FILES)

UNWIND_SOURCE_FILES = \
	agent/unwind/cfi.c agent/unwind/cfi.h \
	agent/unwind/code_map.c agent/unwind/code_map.h \
	agent/unwind/eh_frame.c agent/unwind/eh_frame.h \
	agent/unwind/expression.c agent/unwind/expression.h \
	agent/unwind/frame.h \
	agent/unwind/guess.c agent/unwind/guess.h \
	agent/unwind/memory.c agent/unwind/memory.h \
	agent/unwind/rule_cache.c agent/unwind/rule_cache.h \
	agent/unwind/unwind.c agent/unwind/unwind.h

if X86_64
AGENT_SOURCE_FILES += \
	agent/arch/x86_64/arch.h agent/arch/x86_64/asm.h \
	agent/arch/x86_64/entry.S agent/arch/x86_64/hook.S agent/arch/x86_64/patch_site.h
UNWIND_SOURCE_FILES += agent/arch/x86_64/machine.c agent/arch/x86_64/registers.h
else
AGENT_SOURCE_FILES += \
	agent/arch/aarch64/arch.h agent/arch/aarch64/asm.h \
	agent/arch/aarch64/entry.S agent/arch/aarch64/hook.S
UNWIND_SOURCE_FILES += agent/arch/aarch64/machine.c agent/arch/aarch64/registers.h
# These helpers would be called before their own constructor has run.
AGENT_ARCH_CFLAGS = -mno-outline-atomics
endif

AGENT_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include \
	-I$(top_srcdir)/agent/arch/$(ARCH)

# With no vector registers in use, the hook's miss path has none to save.
AGENT_CFLAGS = -std=c11 $(WARNING_CFLAGS) $(FREESTANDING_CFLAGS) $(AGENT_ARCH_CFLAGS) \
	-fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-builtin -fno-stack-protector \
	-mgeneral-regs-only

include_HEADERS = include/gprof-agent.h

# Lazy binding would run the loader in a signal handler, and unloading would strand our thread.
lib_LTLIBRARIES = libgprof-agent.la
libgprof_agent_la_SOURCES = $(AGENT_SOURCE_FILES) agent/host/real.c
libgprof_agent_la_CPPFLAGS = $(AGENT_CPPFLAGS)
libgprof_agent_la_CFLAGS = $(AGENT_CFLAGS)
libgprof_agent_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs \
	-Wl,--as-needed
libgprof_agent_la_LIBADD = -ldl -lpthread

# The static library is one object whose own names are local, so none can clash with the host's.
noinst_LIBRARIES = libagent-parts.a
libagent_parts_a_SOURCES = $(AGENT_SOURCE_FILES)
libagent_parts_a_CPPFLAGS = $(AGENT_CPPFLAGS) -DAGENT_STATIC
libagent_parts_a_CFLAGS = $(AGENT_CFLAGS)

lib_LIBRARIES = libgprof-agent.a
libgprof_agent_a_SOURCES =
libgprof_agent_a_LIBADD = gprof-agent.o
CLEANFILES = gprof-agent.o

gprof-agent.o: libagent-parts.a
	$(AM_V_GEN)$(CC) -r -nostdlib -o $@ -Wl,--whole-archive libagent-parts.a && \
	$$($(CC) -print-prog-name=objcopy) --localize-hidden $@

# See agent/host/wrap.h. -u brings in libc's own definitions, to which the agent refers weakly.
AGENT_WRAPPED = _exit capset chroot daemon dlclose execve execvpe fexecve prctl pthread_create \
	setegid seteuid setgid setgroups setns setregid setresgid setresuid setreuid setuid \
	sigaction sigaltstack syscall thrd_create unshare
AGENT_REPLACED = _Exit execl execle execlp execv execvp
COMMA = ,
AGENT_STATIC_FLAGS = -pthread -Wl,--eh-frame-hdr -Wl,--undefined=gprof_agent_flush \
	$(foreach name,$(AGENT_WRAPPED),-Wl$(COMMA)--undefined=$(name)) \
	$(foreach name,$(AGENT_WRAPPED) $(AGENT_REPLACED),-Wl$(COMMA)--wrap=$(name))

COUNT_CFLAGS = -fpatchable-function-entry=18,16

# ---- The programs, and the library that they share

if TOOLS
bin_PROGRAMS = gprofctl gprofd
noinst_LIBRARIES += libgprofd.a libdaemon.a libclient.a
endif

LIB_LINK = libgprofd.a $(LIB_LIBS) -lm
DAEMON_LINK = libdaemon.a $(LIB_LINK) $(DAEMON_LIBS)
CLIENT_LINK = libclient.a $(LIB_LINK) $(CLIENT_LIBS)
# A preloaded agent looks for this symbol.
PROGRAM_LINK_FLAGS = -Wl,--export-dynamic-symbol=gprof_agent_stay_inert -Wl,--as-needed

gprofd_SOURCES = daemon/main.c
gprofd_LDADD = $(DAEMON_LINK)
gprofd_LDFLAGS = $(PROGRAM_LINK_FLAGS)

gprofctl_SOURCES = client/main.c
gprofctl_LDADD = $(CLIENT_LINK)
gprofctl_LDFLAGS = $(PROGRAM_LINK_FLAGS)

libgprofd_a_SOURCES = \
	include/wire.h \
	lib/analysis/annotate.c \
	lib/analysis/answers.c lib/analysis/answers.h \
	lib/analysis/call_graph.c lib/analysis/call_graph.h \
	lib/analysis/diff.c \
	lib/analysis/diff_request.c \
	lib/analysis/flat.c \
	lib/analysis/json_values.h \
	lib/analysis/line_costs.c lib/analysis/line_costs.h \
	lib/analysis/selection.c lib/analysis/selection.h \
	lib/analysis/threads.c \
	lib/analysis/select/by_label.c \
	lib/analysis/select/by_stack.c \
	lib/analysis/select/by_thread.c \
	lib/analysis/select/choices.h \
	lib/analysis/select/filters.h \
	lib/analysis/select/short_names.c \
	lib/analysis/select/sieve.c lib/analysis/select/sieve.h \
	lib/base/array.c lib/base/array.h \
	lib/base/base64.c lib/base/base64.h \
	lib/base/buffer.c lib/base/buffer.h \
	lib/base/cleanup.h \
	lib/base/error.c lib/base/error.h \
	lib/base/file.c lib/base/file.h \
	lib/base/pool.c lib/base/pool.h \
	lib/base/quantity.c lib/base/quantity.h \
	lib/base/reader.h \
	lib/base/scan.c lib/base/scan.h \
	lib/base/socket_dir.c lib/base/socket_dir.h \
	lib/base/table.c lib/base/table.h \
	lib/base/text.c lib/base/text.h \
	lib/base/thread.h \
	lib/base/timestamp.c lib/base/timestamp.h \
	lib/flame/assets.h \
	lib/flame/data.c \
	lib/flame/flame.h \
	lib/flame/page.c \
	lib/formats/callgrind.c lib/formats/callgrind.h \
	lib/formats/folded.c lib/formats/folded.h \
	lib/formats/label_name.c lib/formats/label_name.h \
	lib/formats/pprof.c lib/formats/pprof.h \
	lib/formats/pprof_rows.c lib/formats/pprof_rows.h \
	lib/formats/protobuf.h \
	lib/gmon/reader.c lib/gmon/reader.h \
	lib/gmon/snapshot.c lib/gmon/snapshot.h \
	lib/gmon/snapshot_module.c \
	lib/gmon/writer.c lib/gmon/writer.h \
	lib/profile/profile.c lib/profile/profile.h \
	lib/report/cycles.c \
	lib/report/from_profile.c lib/report/from_profile.h \
	lib/report/options.h \
	lib/report/propagate.c \
	lib/report/report.c lib/report/report.h \
	lib/report/symspec.c \
	lib/report/gmon/code_map.c lib/report/gmon/code_map.h \
	lib/report/gmon/executable.c lib/report/gmon/executable.h \
	lib/report/gmon/from_gmon.c lib/report/gmon/from_gmon.h \
	lib/report/print/explain.c \
	lib/report/print/flat.c \
	lib/report/print/graph.c \
	lib/report/print/index.c \
	lib/report/print/print.c lib/report/print/print.h \
	lib/report/print/source.c \
	lib/saved/body.h \
	lib/saved/read_body.c \
	lib/saved/saved.c lib/saved/saved.h \
	lib/saved/write_body.c \
	lib/symbols/module_files.c lib/symbols/module_files.h \
	lib/symbols/module_namer.h \
	lib/symbols/names.c lib/symbols/names.h \
	lib/symbols/program.c lib/symbols/program.h \
	lib/symbols/short_name.c \
	lib/symbols/source_file.c lib/symbols/source_file.h \
	lib/symbols/symbolize.c lib/symbols/symbolize.h \
	lib/symbols/symbolize_lines.c \
	lib/symbols/blocks/block_lines.c \
	lib/symbols/blocks/dead_ends.c \
	lib/symbols/blocks/flow_graph.c lib/symbols/blocks/flow_graph.h \
	lib/symbols/blocks/solve.c \
	lib/symbols/code/aarch64.c \
	lib/symbols/code/instruction.c lib/symbols/code/instruction.h \
	lib/symbols/code/x86_64.c \
	lib/symbols/dwarf/debug_info.c lib/symbols/dwarf/debug_info.h \
	lib/symbols/dwarf/describe.c \
	lib/symbols/dwarf/read_lines.c \
	lib/symbols/elf/candidates.c lib/symbols/elf/candidates.h \
	lib/symbols/elf/elf_file.c lib/symbols/elf/elf_file.h \
	lib/symbols/elf/functions.c \
	lib/symbols/elf/hooks.c lib/symbols/elf/hooks.h \
	lib/symbols/elf/read_symbols.c \
	lib/symbols/elf/relocations.c lib/symbols/elf/relocations.h \
	lib/symbols/elf/stubs.c \
	lib/symbols/elf/unwind_entries.c \
	lib/symbols/tables/line_table.c lib/symbols/tables/line_table.h \
	lib/symbols/tables/packing.c lib/symbols/tables/packing.h \
	lib/symbols/tables/sorted.h \
	lib/symbols/tables/symbol_table.c lib/symbols/tables/symbol_table.h

libdaemon_a_SOURCES = \
	daemon/config_file.c daemon/config_file.h \
	daemon/daemon.c daemon/daemon.h \
	daemon/settings.c daemon/settings.h \
	daemon/agents/agent.c daemon/agents/agent.h \
	daemon/agents/dispatch.c daemon/agents/dispatch.h \
	daemon/agents/frames.c daemon/agents/frames.h \
	daemon/agents/ingest.c daemon/agents/ingest.h \
	daemon/agents/match.c daemon/agents/match.h \
	daemon/agents/module_map.c daemon/agents/module_map.h \
	daemon/agents/order.c daemon/agents/order.h \
	daemon/base/clock.h \
	daemon/base/limits.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/process.c daemon/base/process.h \
	daemon/base/timer.c daemon/base/timer.h \
	daemon/base/workers.c daemon/base/workers.h \
	daemon/commands/begin.c \
	daemon/commands/change.c \
	daemon/commands/commands.c daemon/commands/commands.h \
	daemon/commands/counting.c daemon/commands/counting.h \
	daemon/commands/list.c \
	daemon/commands/report.c \
	daemon/commands/side.c daemon/commands/side.h \
	daemon/commands/status.c \
	daemon/control/client.c daemon/control/client.h \
	daemon/control/fields.c daemon/control/fields.h \
	daemon/control/pending.h \
	daemon/control/request.c daemon/control/request.h \
	daemon/control/target.c daemon/control/target.h \
	daemon/history/catalog.c daemon/history/catalog.h \
	daemon/history/chunk.c daemon/history/chunk.h \
	daemon/history/memo.c daemon/history/memo.h \
	daemon/history/parcel.c daemon/history/parcel.h \
	daemon/history/rows.h \
	daemon/history/slice.c daemon/history/slice.h \
	daemon/history/tree.c daemon/history/tree.h \
	daemon/http/access.c daemon/http/access.h \
	daemon/http/connections.c daemon/http/connections.h \
	daemon/http/http_server.c daemon/http/http_server.h \
	daemon/http/metrics.c \
	daemon/http/prometheus.h \
	daemon/http/reply.c daemon/http/reply.h \
	daemon/http/routes.c daemon/http/routes.h \
	daemon/http/targets.c \
	daemon/modules/confine.c \
	daemon/modules/contents.c daemon/modules/contents.h \
	daemon/modules/copier.c \
	daemon/modules/copies.c daemon/modules/copies.h \
	daemon/modules/helper.c daemon/modules/helper.h \
	daemon/modules/helper_main.c \
	daemon/modules/locked.h \
	daemon/modules/lookup.c \
	daemon/modules/module_store.c daemon/modules/module_store.h \
	daemon/modules/modules.h \
	daemon/modules/table_cache.c \
	daemon/query/gather.c daemon/query/gather.h \
	daemon/query/import.c daemon/query/import.h \
	daemon/query/timeline.c daemon/query/timeline.h \
	daemon/query/view.c daemon/query/view.h \
	daemon/runs/archive.c daemon/runs/archive.h \
	daemon/runs/labels.c daemon/runs/labels.h \
	daemon/runs/recording.c daemon/runs/recording.h \
	daemon/runs/run.c daemon/runs/run.h \
	daemon/runs/stream.c daemon/runs/stream.h \
	daemon/runs/threads.c daemon/runs/threads.h \
	daemon/runs/user.c daemon/runs/user.h \
	daemon/sockets/listeners.c daemon/sockets/listeners.h \
	daemon/sockets/systemd.c daemon/sockets/systemd.h \
	daemon/store/db.c daemon/store/db.h \
	daemon/store/load.c daemon/store/load.h \
	daemon/store/rollup.c daemon/store/rollup.h \
	daemon/store/schema.c daemon/store/schema.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/upkeep.c daemon/store/upkeep.h \
	daemon/store/write.c daemon/store/write.h

libclient_a_SOURCES = \
	client/autostart.c client/autostart.h \
	client/command.h \
	client/commands.c \
	client/connection.c client/connection.h \
	client/installed.c client/installed.h \
	client/now.h \
	client/output.c client/output.h \
	client/query.c client/query.h \
	client/commands/export.c \
	client/commands/flame.c \
	client/commands/flat.c \
	client/commands/graph.c \
	client/commands/list.c \
	client/commands/save.c client/commands/save.h \
	client/commands/snapshot.c \
	client/commands/threads.c \
	client/commands/annotate/annotate.c \
	client/commands/annotate/listing.c client/commands/annotate/listing.h \
	client/commands/control/change.c client/commands/control/change.h \
	client/commands/control/count.c \
	client/commands/control/set.c \
	client/commands/control/shutdown.c \
	client/commands/control/status.c \
	client/commands/diff/diff.c client/commands/diff/diff.h \
	client/commands/diff/gate.c \
	client/commands/diff/text.c \
	client/commands/doctor/doctor.c client/commands/doctor/doctor.h \
	client/commands/doctor/libraries.c \
	client/commands/doctor/patient.c client/commands/doctor/patient.h \
	client/commands/doctor/process.c \
	client/commands/doctor/program.c \
	client/commands/doctor/remedy.c client/commands/doctor/remedy.h \
	client/commands/report/gprof_options.c client/commands/report/gprof_options.h \
	client/commands/report/report.c \
	client/commands/run/environment.c \
	client/commands/run/launch.h \
	client/commands/run/run.c \
	client/commands/run/supervise.c \
	client/commands/top/fetch.c client/commands/top/fetch.h \
	client/commands/top/keys.c client/commands/top/keys.h \
	client/commands/top/layout.c \
	client/commands/top/screen.c client/commands/top/screen.h \
	client/commands/top/top.c \
	client/commands/top/view.c client/commands/top/view.h \
	client/options/arguments.c client/options/arguments.h \
	client/options/help.c client/options/help.h \
	client/options/selection_options.c client/options/selection_options.h \
	client/render/call_graph_text.c client/render/call_graph_text.h \
	client/render/call_tree_text.c \
	client/render/fields.h \
	client/render/fit_name.c client/render/fit_name.h \
	client/render/flat_profile.c client/render/flat_profile.h \
	client/render/grid.c client/render/grid.h \
	client/render/page.c client/render/page.h

# The flame graph page. Its scripts are joined in this order.
FLAME_SCRIPT_FILES = \
	$(srcdir)/lib/flame/page/format.js \
	$(srcdir)/lib/flame/page/theme.js \
	$(srcdir)/lib/flame/page/model.js \
	$(srcdir)/lib/flame/page/frames.js \
	$(srcdir)/lib/flame/page/graph.js \
	$(srcdir)/lib/flame/page/tooltip.js \
	$(srcdir)/lib/flame/page/table.js \
	$(srcdir)/lib/flame/page/viewer.js \
	$(srcdir)/lib/flame/page/timeline.js \
	$(srcdir)/lib/flame/page/runs.js \
	$(srcdir)/lib/flame/page/main.js
FLAME_FILES = lib/flame/page/page.html lib/flame/page/page.css $(FLAME_SCRIPT_FILES)
EMBED = $(SHELL) $(srcdir)/build-aux/embed

lib/flame/assets.c: $(FLAME_FILES) build-aux/embed
	$(AM_V_GEN)$(MKDIR_P) lib/flame && { \
		echo '#include "lib/flame/assets.h"' && \
		$(EMBED) flame_html $(srcdir)/lib/flame/page/page.html && \
		$(EMBED) flame_style $(srcdir)/lib/flame/page/page.css && \
		$(EMBED) flame_script $(FLAME_SCRIPT_FILES); \
	} >$@.tmp && mv $@.tmp $@
nodist_libgprofd_a_SOURCES = lib/flame/assets.c
CLEANFILES += lib/flame/assets.c
EXTRA_DIST += build-aux/embed $(FLAME_FILES)

# ---- What is installed beside the programs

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

# ---- Unit tests and fuzzers

if TOOLS
check_LIBRARIES = libunit.a
check_PROGRAMS = \
	tests/unit/agent/test_batch \
	tests/unit/agent/test_containers \
	tests/unit/analysis/test_answers \
	tests/unit/analysis/test_call_graph \
	tests/unit/analysis/test_out_of_memory \
	tests/unit/analysis/test_selection \
	tests/unit/base/test_containers \
	tests/unit/base/test_file \
	tests/unit/base/test_quantity \
	tests/unit/base/test_text \
	tests/unit/base/test_timestamp \
	tests/unit/client/test_render \
	tests/unit/daemon/test_failures \
	tests/unit/daemon/test_history \
	tests/unit/daemon/test_http_access \
	tests/unit/daemon/test_settings \
	tests/unit/formats/test_pprof \
	tests/unit/formats/test_text_formats \
	tests/unit/formats/test_writers_out_of_memory \
	tests/unit/gmon/test_records \
	tests/unit/gmon/test_snapshot \
	tests/unit/profile/test_profile \
	tests/unit/saved/test_saved \
	tests/unit/symbols/test_helper \
	tests/unit/symbols/test_module_store \
	tests/unit/symbols/test_names \
	tests/unit/symbols/test_tables \
	tests/unit/unwind/test_cfi \
	tests/unit/unwind/test_memory
endif
TESTS = $(check_PROGRAMS)

libunit_a_SOURCES = \
	tests/unit/daemon/embedded.c tests/unit/daemon/embedded.h \
	tests/unit/formats/random_profile.c tests/unit/formats/random_profile.h \
	tests/unit/support/failing_allocator.c tests/unit/support/failing_allocator.h \
	tests/unit/support/sketch.c tests/unit/support/sketch.h \
	tests/unit/support/unit.h \
	tests/unit/symbols/self.h

LDADD = libunit.a libclient.a libdaemon.a $(LIB_LINK) $(DAEMON_LIBS) $(CLIENT_LIBS) $(CMOCKA_LIBS)

WRAP_ALLOCATOR = -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=strdup
tests_unit_analysis_test_out_of_memory_LDFLAGS = $(WRAP_ALLOCATOR)
tests_unit_daemon_test_failures_LDFLAGS = $(WRAP_ALLOCATOR)
tests_unit_formats_test_writers_out_of_memory_LDFLAGS = $(WRAP_ALLOCATOR)

AGENT_UNIT_FILES = \
	agent/base/sys.c agent/base/tally.c agent/base/text.c agent/base/vector.c agent/sample/labels.c
tests_unit_agent_test_batch_SOURCES = tests/unit/agent/test_batch.c $(AGENT_UNIT_FILES) \
	agent/send/backlog.c agent/send/batch.c agent/send/frame.c
tests_unit_agent_test_batch_CPPFLAGS = $(AGENT_CPPFLAGS)
tests_unit_agent_test_containers_SOURCES = \
	tests/unit/agent/test_containers.c $(AGENT_UNIT_FILES) agent/sample/ring.c
tests_unit_agent_test_containers_CPPFLAGS = $(AGENT_CPPFLAGS)
tests_unit_unwind_test_cfi_SOURCES = \
	tests/unit/unwind/test_cfi.c $(UNWIND_SOURCE_FILES) agent/base/sys.c
tests_unit_unwind_test_cfi_CPPFLAGS = $(AGENT_CPPFLAGS)
tests_unit_unwind_test_memory_SOURCES = \
	tests/unit/unwind/test_memory.c agent/unwind/memory.c agent/base/sys.c
tests_unit_unwind_test_memory_CPPFLAGS = $(AGENT_CPPFLAGS)

# For scripts/fuzz, which sets FUZZER and FUZZER_SOURCES.
FUZZER_ARCHIVES = libdaemon.a libgprofd.a
.PHONY: fuzzer
fuzzer: $(FUZZER_ARCHIVES)
	$(COMPILE) -I$(top_srcdir)/agent/arch/$(ARCH) -fsanitize=fuzzer -o $(FUZZER) \
		$(FUZZER_SOURCES:%=$(top_srcdir)/%) $(FUZZER_ARCHIVES) \
		$(LIB_LIBS) $(DAEMON_LIBS) $(CLIENT_LIBS) -lm
