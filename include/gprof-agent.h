/* What a profiled program may ask of libgprof-agent. See gprof-agent(3). */
#ifndef GPROF_AGENT_H
#define GPROF_AGENT_H

#ifdef __cplusplus
extern "C" {
#endif

/* Any thread may call these, but no signal handler. None of them changes errno. */

/* Stop and restart recording in the whole process. */
void gprof_agent_pause(void);
void gprof_agent_resume(void);

/* Returns 0 once the daemon has everything recorded so far, else -errno. */
int gprof_agent_flush(void);

/* Tags this thread's later samples with key=value. A NULL value clears that key, and a NULL key
 * clears them all. The strings are copied. Returns 0 or -errno. */
int gprof_agent_label(const char *key, const char *value);

#ifdef __cplusplus
}
#endif

#endif
