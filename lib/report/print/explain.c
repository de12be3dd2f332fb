/* The explanations that follow the tables unless the report is brief. */
#include "lib/report/print/print.h"

static const char flat_columns[] =
    "\n"
    " Reading the flat profile\n"
    "\n"
    " % time              The share of the samples that fell in its own code.\n"
    " cumulative seconds  Self seconds, added up from the top down to this row.\n"
    " self seconds        Time in its own code, without what it calls.\n"
    " calls               An exact count, without direct recursion or inlined calls.\n"
    "                     Blank if it was not called, or not built to count calls.\n"
    " self per call       Self seconds over calls, in the unit of the heading.\n"
    " total per call      The same, with everything that it calls.\n"
    "\n"
    " Times are sampled. A time made of 100 samples is good to about 10%.\n";

static const char flat_from_stacks[] =
    " Every thread and library is included. A name in brackets is not a function,\n"
    " or is code that has no symbol.\n";

static const char flat_from_gmon[] =
    " A gmon.out covers one file, so time in shared libraries is missing.\n";

/* gprof2dot and its like stop reading entries at a form feed. */
static const char graph_columns[] =
    "\f\n"
    " Reading the call graph\n"
    "\n"
    " Dashes separate the entries, which are sorted by total time. An entry is about\n"
    " the function on the line that starts with an index. Its callers are above that\n"
    " line, and what it calls is below.\n"
    "\n"
    " The function's line\n"
    "   % time    Self and children together, as a share of all the time.\n"
    "   self      Seconds in its own code.\n"
    "   children  Seconds in what it calls, however deep.\n"
    "   called    Calls by other functions. In n+r, it also called itself r times.\n"
    "\n"
    " A line above or below, which stands for the calls from one function to another\n"
    "   self      Seconds in the callee's own code during those calls.\n"
    "   children  Seconds further down during those calls.\n"
    "   called    In n/t, those calls are n of the t that the callee received.\n"
    "\n"
    " A function with no known caller is marked as spontaneous. An index in round\n"
    " brackets belongs to a function whose entry the options left out.\n"
    "\n"
    " Functions that call each other in a ring are a cycle, which has an entry of\n"
    " its own. There, n+r is the calls from outside and the calls between members.\n"
    "\n";

static const char graph_from_stacks[] =
    " These times are measured: each sample has the whole stack, so a caller is\n"
    " charged what its own calls cost. A sample counts once however often a function\n"
    " is on its stack, and a cycle's members include their time in each other.\n"
    " 0/0 marks calls that were seen on stacks but not counted.\n";

static const char graph_from_gmon[] =
    " These times are propagated: a gmon.out has no stacks, so a function's time is\n"
    " divided among its callers as if every call cost the same, and none passes\n"
    " between the members of a cycle. For true shares: gprofctl run -- PROGRAM\n";

void report_explain_flat(const struct report *report, struct buffer *out)
{
    buffer_add(out, flat_columns);
    buffer_add(out, report->measured ? flat_from_stacks : flat_from_gmon);
}

void report_explain_graph(const struct report *report, struct buffer *out)
{
    buffer_add(out, graph_columns);
    buffer_add(out, report->measured ? graph_from_stacks : graph_from_gmon);
}
