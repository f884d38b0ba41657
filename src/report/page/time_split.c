#include "report/page/time_split.h"

const char *const part_names[PARTS] = {"compute", "communication", "waiting", "reading", "saving"};

void time_split_cell(const Html *html, const double seconds[PARTS], double longest) {
    fputs("<td style='width:40em'><div class=bar>", html->stream);
    for (size_t part = 0; part < PARTS; part++)
        if (seconds[part] > 0)
            fprintf(html->stream,
                    "<span style='--c:var(--c%zu);width:%.2f%%' title='%s: %.3g s'></span>", part,
                    100 * seconds[part] / longest, part_names[part], seconds[part]);
    fputs("</div></td>\n", html->stream);
}

void time_split_key(const Html *html) {
    fputs("<div class=key>", html->stream);
    for (size_t part = 0; part < PARTS; part++)
        fprintf(html->stream, "<span><i style='--c:var(--c%zu)'></i>%s</span>", part,
                part_names[part]);
    fputs("</div>\n", html->stream);
}
