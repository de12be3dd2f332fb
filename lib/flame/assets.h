/* The files of page/, which build-aux/embed turns into strings at build time. */
#ifndef LIB_FLAME_ASSETS_H
#define LIB_FLAME_ASSETS_H

extern const unsigned char flame_html[];
extern const unsigned char flame_style[];  /* every style sheet, joined */
extern const unsigned char flame_script[]; /* every script, joined */

#endif
