#include "cli/help.h"

#include <string.h>

enum { HELP_COLUMN = 32 };

bool find_command(const char *name, scree_command_info *command) {
    for (size_t i = 0; name && scree_command_at(i, command); i++)
        if (strcmp(name, command->name) == 0)
            return true;
    return false;
}

static void print_commands(FILE *stream) {
    fputs("Scree fits models to data on any number of MPI ranks.\n\n"
          "usage: [mpirun -n N] scree COMMAND [ARGUMENTS] [OPTIONS]\n\ncommands:\n",
          stream);
    scree_command_info command;
    for (size_t i = 0; scree_command_at(i, &command); i++)
        fprintf(stream, "  %-10s %s\n", command.name, command.summary);
    fputs("\n`scree COMMAND --help` shows its options and examples, and `scree --version` this "
          "build.\n"
          "\nexamples:\n"
          "  scree synth logistic --rows 100000 --features 20 -o data.h5\n"
          "  scree train data.h5 -o run.h5\n"
          "  scree eval run.h5 data.h5\n",
          stream);
}

static void print_optimizers(FILE *stream) {
    static const char *const orders[] = {"zeroth", "first", "second"};
    scree_optimizer_info optimizer;
    for (int order = 0; order < 3; order++) {
        fprintf(stream, "\n%s-order optimizers:\n", orders[order]);
        for (size_t i = 0; scree_optimizer_at(i, &optimizer); i++)
            if (optimizer.order == order)
                fprintf(stream, "  %-14s %s\n", optimizer.name, optimizer.summary);
    }
}

static void print_options(FILE *stream, const char *name) {
    scree_option_info option;
    const char *group = "";
    bool optimizes = false;
    for (size_t i = 0; scree_option_at(name, i, &option); i++) {
        if (strcmp(group, option.group) != 0)
            fprintf(stream, "\n%s:\n", group = option.group);
        int width = fprintf(stream, "  --%s %s", option.name, option.value);
        bool wraps = width >= HELP_COLUMN;
        fprintf(stream, "%s%*s%s\n", wraps ? "\n" : "", HELP_COLUMN - (wraps ? 0 : width), "",
                option.help);
        optimizes |= strcmp(option.name, "optimizer") == 0;
    }
    if (optimizes)
        print_optimizers(stream);
}

void print_help(FILE *stream, const char *name) {
    scree_command_info command;
    if (!find_command(name, &command)) {
        print_commands(stream);
        return;
    }
    fprintf(stream, "usage: scree %s [OPTIONS] %s\n%s\n\nexamples:\n", name, command.usage,
            command.summary);
    for (const char *line = command.examples; *line; line = strchr(line, '\n') + 1)
        fprintf(stream, "  %.*s\n", (int)strcspn(line, "\n"), line);
    print_options(stream, name);
}
