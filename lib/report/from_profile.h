/* Fills a report from stacks, so that every caller's share is measured. */
#ifndef LIB_REPORT_FROM_PROFILE_H
#define LIB_REPORT_FROM_PROFILE_H

#include "lib/profile/profile.h"
#include "lib/report/report.h"

/* The enum symbolize_detail bits that the options need. */
unsigned report_detail(const struct report_options *options);

/* Rewrites the profile on the way, which is then good only for freeing. */
bool report_from_profile(struct report *report, struct profile *profile, struct error *error);

#endif
