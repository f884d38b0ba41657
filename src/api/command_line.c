/* The words of a command line, as options and arguments. */
#include "api/job.h"

#include "core/option.h"

static bool refuse_option(const Command *command, const char *word, const char *name, Pool *pool,
                          Error *error) {
    if (option_find(name) && word[1] == '-')
        return fail_usage(error, "%s does not take --%s; see scree %s --help", command->info.name,
                          name, command->info.name);
    TextList names = {0};
    scree_option_info option;
    for (size_t i = 0; scree_option_at(command->info.name, i, &option); i++)
        text_list_add(pool, &names, option.name);
    const char *nearest = text_nearest(names, name);
    if (nearest)
        return fail_usage(error, "there is no option %s; did you mean --%s?", word, nearest);
    return fail_usage(error, "there is no option %s; see scree %s --help", word,
                      command->info.name);
}

/* Gives how many words it used, or 0 on failure. */
static int parse_option(scree_job *job, const Command *command, const char *word, const char *next,
                        Error *error) {
    Pool *pool = &job->pool;
    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
    const char *spelled = pool_format(pool, "%.*s", (int)strcspn(word, "="), word);
    const char *name = text_is(spelled, "-o") ? "output" : spelled + strspn(spelled, "-");
    const Option *option = option_find(name);
    if (!option || !(option->commands & command->mask) ||
        (word[1] != '-' && !text_is(spelled, "-o")))
        return refuse_option(command, spelled, name, pool, error);
    /* A value may start with dashes, as '--x^2' does, but another option is no value. */
    bool next_is_option =
        next && (text_is(next, "-o") || (strncmp(next, "--", 2) == 0 && option_find(next + 2)));
    bool takes_next = !value && option->kind != OPTION_FLAG && next && !next_is_option;
    return settings_set(&job->settings, pool, name, takes_next ? next : value, error)
               ? 1 + takes_next
               : 0;
}

static bool parse(scree_job *job, const Command *command, int count, const char *const *words,
                  Error *error) {
    bool options_ended = false;
    for (int i = 0, used; i < count; i += used) {
        used = 1;
        if (options_ended || words[i][0] != '-' || !words[i][1])
            text_list_add(&job->pool, &job->arguments, words[i]);
        else if (text_is(words[i], "--"))
            options_ended = true;
        else if (!(used = parse_option(job, command, words[i], i + 1 < count ? words[i + 1] : NULL,
                                       error)))
            return false;
    }
    if (command->mask & FOR_WRITERS && !job->settings.output)
        return fail_usage(error, "-o is missing: scree %s %s", command->info.name,
                          command->info.usage);
    return pool_ok(&job->pool, error);
}

scree_status scree_job_parse(scree_job *job, const char *command, int count,
                             const char *const *words) {
    Error error = {0};
    const Command *found = command_require(command, &job->pool, &error);
    if (found)
        parse(job, found, count, words, &error);
    return job_note_refusal(job, &error);
}

int scree_job_has(scree_job *job, const char *name) {
    const Option *option = option_find(name);
    return option && option_values(option, &job->settings, &job->pool).count;
}
