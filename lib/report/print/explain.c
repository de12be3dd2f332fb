/* The explanations that follow the tables unless the report is brief. */
#include "lib/report/print/print.h"

void report_explain_flat(const struct report *report, struct buffer *out)
{
    buffer_add(
        out, "\n"
             " Reading the flat profile\n"
             "\n"
             " % time              The share of all samples that fell in the function's own code.\n"
             " cumulative seconds  Self seconds, added up from the top down to this row.\n"
             " self seconds        Time in its own code, without what it calls. Sorts the table.\n"
             " calls               An exact count, without direct recursion and inlined calls.\n"
             "                     Blank if it was not called, or was not built to count calls.\n"
             " self per call       Self seconds over calls, in the unit of the heading.\n"
             " total per call      The same, with everything that it calls.\n"
             "\n"
             " Times come from sampling: one of n samples is good to about the root of n.\n");
    buffer_add(
        out, report->measured
                 ? " Every thread and library is included. A name in brackets is not a function,\n"
                   " or is code that has no symbol.\n"
                 : " A gmon.out covers one file, so time in shared libraries is missing.\n");
}

void report_explain_graph(const struct report *report, struct buffer *out)
{
    /* gprof2dot and its like stop reading at a form feed. */
    buffer_add(
        out,
        "\f\n"
        " Reading the call graph\n"
        "\n"
        " Dashes separate the entries, which are sorted by total time. An entry is about the\n"
        " function on the line that starts with an index. Its callers are above that line,\n"
        " and what it calls is below.\n"
        "\n"
        " The function's line\n"
        "   % time    Self and children together, as a share of all the time.\n"
        "   self      Seconds in its own code.\n"
        "   children  Seconds in what it calls, however deep.\n"
        "   called    Calls by other functions. In n+r, it also called itself r times.\n"
        "\n"
        " A line above or below stands for the calls from one function to another\n"
        "   self      Seconds in the callee's own code during those calls.\n"
        "   children  Seconds further down during those calls.\n"
        "   called    In n/t, those calls are n of the t that the callee received.\n"
        "\n"
        " <spontaneous> means that no caller is known. An index in round brackets belongs to\n"
        " a function whose entry the options left out.\n"
        "\n"
        " Functions that call each other in a ring are a cycle, which has an entry as a whole.\n"
        " There, n+r is the calls from outside and the calls between its members.\n"
        "\n");
    buffer_add(
        out,
        report->measured
            ? " These times are measured: each sample has the whole stack, so a caller is charged\n"
              " for what its own calls cost. A sample counts once however often a function is on\n"
              " its stack, and a cycle's members include their time in each other. 0/0 marks\n"
              " calls that were seen on stacks but not counted.\n"
            : " These times are propagated: a gmon.out has no stacks, so a function's time is\n"
              " divided among its callers as if every call cost the same, and none passes between\n"
              " the members of a cycle. To measure it, use: gprofctl run -- PROGRAM\n");
}
