/* Reconciles samples with the CPU clocks. Runs in the sender. */
#include "agent/sources/cpu/ledger.h"

#include "agent/base/tally.h"
#include "agent/batch/batch.h"
#include "agent/modules/modules.h"
#include "agent/settings/settings.h"
#include "agent/sources/cpu/timer.h"

enum { TOLERANCE_PARTS = 100, MOST_ROUTINE_BYTES = 64 << 10, SMALLEST_SETTLEMENT_NS = NS_PER_MS };

/* A thread's samples can be this late, since a timer waits for a system call to return. */
static const int64_t overdue_ns = 5 * (int64_t)NS_PER_SECOND;

/* An ended thread's remainder is summed, with its sign, under its start routine. */
enum { ROUTINE_OWED, ROUTINE_THREAD };

struct thread_balance {
    int64_t owed_ns; /* CPU time that no sample has stood for yet */
};

DEFINE_PART(thread, thread_balance, balance_of);

static struct {
    int64_t total_ns;        /* the host's, while recording */
    int64_t balance_ns;      /* the part of that which nothing stands for yet */
    int64_t unattributed_ns; /* the part of that which no thread's clock explains */
    int64_t process_ns;      /* the last readings */
    int64_t sender_ns;
    int64_t sender_owed_ns;
    struct tally routines;
} ledger;

void ledger_start(int64_t process_ns)
{
    bytes_zero(&ledger, sizeof ledger);
    ledger.process_ns = process_ns;
}

void ledger_free(void)
{
    tally_free(&ledger.routines);
    THREADS_EACH (thread)
        balance_of(thread)->owed_ns = 0;
}

void ledger_restart_sender(void)
{
    ledger.sender_ns = 0;
}

void ledger_charge(struct thread *thread, int64_t cpu_ns)
{
    balance_of(thread)->owed_ns += cpu_ns;
    ledger.unattributed_ns -= cpu_ns;
}

void ledger_charge_process(int64_t process_ns, int64_t sender_ns)
{
    if (sender_ns < 0 || process_ns < 0)
        return;
    int64_t sender_used = sender_ns - ledger.sender_ns;
    int64_t host_used = process_ns - ledger.process_ns - sender_used;
    ledger.sender_ns = sender_ns;
    ledger.process_ns = process_ns;
    if (settings[SETTING_PAUSED])
        return;
    ledger.sender_owed_ns += sender_used;
    ledger.total_ns += host_used;
    ledger.balance_ns += host_used;
    ledger.unattributed_ns += host_used;
}

static int64_t tolerance(void)
{
    return ledger.total_ns / TOLERANCE_PARTS;
}

int64_t ledger_pay(struct thread *thread, int64_t nominal_ns)
{
    /* The time of a replaced record's last samples has been charged to the new one. */
    if (thread->account.replacement)
        thread = thread->account.replacement;
    int64_t ns = LESSER(nominal_ns, ledger.balance_ns + tolerance());
    ns = GREATER(0, LESSER(ns, balance_of(thread)->owed_ns + 2 * settings_period_ns()));
    balance_of(thread)->owed_ns -= ns;
    ledger.balance_ns -= ns;
    return ns;
}

static uint64_t routine_of(const struct thread *thread)
{
    uintptr_t routine = (uintptr_t)thread->routine;
    return routine ? module_address(modules_find(routine), routine) : WIRE_MARKER_UNKNOWN;
}

void ledger_close(struct thread *thread)
{
    uint64_t routine = routine_of(thread);
    struct tally_entry *entry = tally_get(&ledger.routines, &routine, 1, MOST_ROUTINE_BYTES);
    if (entry) {
        entry->values[ROUTINE_OWED] += balance_of(thread)->owed_ns;
        entry->values[ROUTINE_THREAD] =
            (int64_t)(batch_number() << 32 | batch_add_thread(thread, 0, 0));
    } else {
        ledger.unattributed_ns += balance_of(thread)->owed_ns;
    }
    balance_of(thread)->owed_ns = 0;
}

/* Nothing is reported beyond the process's balance, since others may have been overpaid. */
static int64_t withdraw(int64_t *owed_ns, int64_t least_ns)
{
    int64_t ns = LESSER(*owed_ns, ledger.balance_ns);
    if (ns < least_ns)
        return 0;
    *owed_ns -= ns;
    ledger.balance_ns -= ns;
    return ns;
}

static void report(uint32_t thread_id, enum wire_marker marker, uint64_t routine, int64_t ns)
{
    uint64_t stack[] = {marker, routine};
    struct batch_sample sample = {METRIC_CPU, ns, .addresses = stack, .depth = routine ? 2 : 1};
    if (ns)
        batch_add_sample_as(thread_id, &sample);
}

void ledger_settle(enum harvest_kind kind)
{
    int64_t least_balance = kind == HARVEST_FINAL ? 0 : SMALLEST_SETTLEMENT_NS;
    bool in_full = kind != HARVEST_ROUTINE && ledger.balance_ns > tolerance() &&
                   ledger.balance_ns > least_balance;
    int64_t period = settings_period_ns(), least = in_full ? 1 : period;

    TALLY_EACH (entry, &ledger.routines) {
        uint64_t last = (uint64_t)entry->values[ROUTINE_THREAD];
        report(last >> 32 == (uint32_t)batch_number() ? (uint32_t)last : 0, WIRE_MARKER_UNSAMPLED,
               entry->key[0], withdraw(&entry->values[ROUTINE_OWED], least));
    }
    THREADS_EACH (thread) {
        bool overdue = !timer_hz(thread) || balance_of(thread)->owed_ns > overdue_ns;
        int64_t ns = in_full || overdue ? withdraw(&balance_of(thread)->owed_ns, least) : 0;
        if (ns)
            report(batch_add_thread(thread, 0, 0), WIRE_MARKER_UNSAMPLED, routine_of(thread), ns);
    }
    report(0, WIRE_MARKER_UNSAMPLED, 0,
           withdraw(&ledger.unattributed_ns, in_full ? 1 : 2 * period));

    int64_t own_ns = ledger.sender_owed_ns;
    if (own_ns < period && (kind != HARVEST_FINAL || !in_full))
        own_ns = 0;
    ledger.sender_owed_ns -= own_ns;
    report(0, WIRE_MARKER_PROFILER, 0, own_ns);
}
