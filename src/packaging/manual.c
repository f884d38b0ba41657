/* Writes the manual pages and the shell completion from the program's own catalog.
 * Usage: scree-manual FOLDER */
#include "core/version.h"

#include <scree/catalog.h>
#include <stdio.h>
#include <string.h>

static void roff(FILE *page, const char *text) {
    for (bool line_begins = true; *text; line_begins = *text++ == '\n') {
        if (line_begins && *text == '.')
            fputs("\\&", page);
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '\'' ? "\\(aq"
                             : *text == '^'  ? "\\(ha"
                                             : NULL;
        if (escape)
            fputs(escape, page);
        else
            fputc(*text, page);
    }
}

static void write_item(FILE *page, const char *prefix, const char *name, const char *value,
                       const char *text) {
    fprintf(page, ".TP\n\\fB%s", prefix);
    roff(page, name);
    fputs("\\fR ", page);
    roff(page, value);
    fputc('\n', page);
    roff(page, text);
    fputc('\n', page);
}

static void write_head(FILE *page, const char *name, const char *summary) {
    fprintf(page, ".TH %s 1 \"\" \"Scree %s\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", name,
            SCREE_VERSION, name, summary);
}

static void write_overview(FILE *page, const scree_command_info *unused) {
    (void)unused;
    write_head(page, "scree", "fit models to data on any number of MPI ranks");
    fputs("[\\fBmpirun \\-n\\fR N] \\fBscree\\fR COMMAND [OPTIONS] [ARGUMENTS]\n.SH COMMANDS\n",
          page);
    scree_command_info command;
    for (size_t i = 0; scree_command_at(i, &command); i++)
        write_item(page, "scree\\-", command.name, "(1)", command.summary);
    fputs(".SH OPTIMIZERS\n", page);
    scree_optimizer_info optimizer;
    for (size_t i = 0; scree_optimizer_at(i, &optimizer); i++)
        write_item(page, "", optimizer.name, "", optimizer.summary);
    fputs(".SH EXIT STATUS\n", page);
    write_item(page, "", "0", "", "converged, or did all the work asked for");
    write_item(page, "", "1", "", "failed; one message names the cause and what to do");
    write_item(page, "", "2", "", "wrong command line");
    write_item(page, "", "3", "",
               "a solver ended short of its tolerance; the model so far is saved");
    write_item(page, "", "75", "", "stopped early and saved; --resume continues");
}

static void write_command(FILE *page, const scree_command_info *command) {
    char name[64];
    snprintf(name, sizeof name, "scree-%s", command->name);
    write_head(page, name, command->summary);
    fprintf(page, "\\fBscree %s\\fR [OPTIONS] ", command->name);
    roff(page, command->usage);
    fputs("\n.SH OPTIONS\n", page);
    scree_option_info option;
    const char *group = "";
    for (size_t i = 0; scree_option_at(command->name, i, &option); i++) {
        if (strcmp(group, option.group) != 0)
            fprintf(page, ".SS %s\n", group = option.group);
        write_item(page, "\\-\\-", option.name, option.value, option.help);
    }
    fputs(".SH EXAMPLES\n.EX\n", page);
    roff(page, command->examples);
    fputs(".EE\n.SH SEE ALSO\n\\fBscree\\fR(1)\n", page);
}

static void write_completion(FILE *script, const scree_command_info *unused) {
    (void)unused;
    scree_command_info command;
    scree_option_info option;
    scree_optimizer_info optimizer;
    fputs("_scree() {\n    local word=${COMP_WORDS[COMP_CWORD]} words=\n"
          "    case $COMP_CWORD,${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD - 1]},$word in\n    1,*) "
          "words='",
          script);
    for (size_t i = 0; scree_command_at(i, &command); i++)
        fprintf(script, "%s ", command.name);
    fputs("--help --version' ;;\n    *,--optimizer,*) words='auto", script);
    for (size_t i = 0; scree_optimizer_at(i, &optimizer); i++)
        fprintf(script, " %s", optimizer.name);
    for (size_t i = 0; scree_option_at(NULL, i, &option); i++)
        if (option.choice)
            fprintf(script, "' ;;\n    *,--%s,*) words='%s", option.name, option.value);
    for (size_t i = 0; scree_command_at(i, &command); i++) {
        fprintf(script, "' ;;\n    *,%s,*,-*) words='--help", command.name);
        for (size_t j = 0; scree_option_at(command.name, j, &option); j++)
            fprintf(script, " --%s", option.name);
    }
    fputs("' ;;\n    esac\n    mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- "
          "\"$word\")\n}\n"
          "complete -o default -F _scree scree\n",
          script);
}

static bool write_file(const char *folder, const char *ending, const scree_command_info *command,
                       void (*write)(FILE *, const scree_command_info *)) {
    char path[4096];
    snprintf(path, sizeof path, "%s/scree%s%s%s", folder, command ? "-" : "",
             command ? command->name : "", ending);
    FILE *file = fopen(path, "w");
    if (file)
        write(file, command);
    bool written = file && fclose(file) == 0;
    if (!written)
        perror(path);
    return written;
}

int main(int count, char **words) {
    bool written = count == 2 && write_file(words[1], ".1", NULL, write_overview) &&
                   write_file(words[1], ".bash", NULL, write_completion);
    scree_command_info command;
    for (size_t i = 0; written && scree_command_at(i, &command); i++)
        written = write_file(words[1], ".1", &command, write_command);
    return !written;
}
