/* Draws bars, with block characters or in ASCII. */
#include "client/render/chart.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <string.h>

bool chart_has_blocks(void)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    bool is_utf8 = !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");
    freelocale(locale);
    return is_utf8;
}

void chart_add_bar(struct buffer *out, double share, size_t width, bool has_blocks)
{
    enum { PARTS = 8 };
    static const char *const blocks[PARTS + 1] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    long parts = share > 0 ? lround(fmax(fmin(share, 1) * (double)width * PARTS, 1)) : 0;
    for (; parts > 0; parts -= PARTS) {
        const char *plain = parts >= PARTS / 2 ? "#" : ".";
        buffer_add(out, has_blocks ? blocks[parts < PARTS ? parts : PARTS] : plain);
    }
}
