/* Tells from a program's file whether preloading would reach it. Only the sender uses this. */
#ifndef AGENT_SOURCES_PROGRAM_FILE_H
#define AGENT_SOURCES_PROGRAM_FILE_H

enum program_obstacle {
    PROGRAM_HAS_NO_OBSTACLE, /* or cannot be read */
    PROGRAM_IS_PRIVILEGED,
    PROGRAM_IS_STATIC,
    PROGRAM_IS_FOREIGN, /* for another CPU or libc */
};

/* `directories` is a PATH in which to look for a name that has no slash, or "". A script is judged
 * by its interpreter. */
enum program_obstacle program_file_judge(const char *name, const char *directories);

#endif
