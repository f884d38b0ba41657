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
static size_t parse_option(const Command *command, const char *word, const char *next,
                           Settings *settings, Pool *pool, Error *error) {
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
    return settings_set(settings, pool, name, takes_next ? next : value, error) ? 1U + takes_next
                                                                                : 0;
}

bool command_parse(const Command *command, TextList words, Settings *settings, TextList *arguments,
                   Pool *pool, Error *error) {
    bool options_ended = false;
    for (size_t i = 0, used; i < words.count; i += used) {
        const char *word = words.items[i], *next = i + 1 < words.count ? words.items[i + 1] : NULL;
        used = 1;
        if (options_ended || word[0] != '-' || !word[1])
            text_list_add(pool, arguments, word);
        else if (text_is(word, "--"))
            options_ended = true;
        else if (!(used = parse_option(command, word, next, settings, pool, error)))
            return false;
    }
    return pool_ok(pool, error);
}

scree_status scree_job_parse(scree_job *job, const char *command, int count,
                             const char *const *words) {
    Error error = {0};
    const Command *found = command_require(command, &job->pool, &error);
    TextList list = {(const char **)words, count > 0 ? (size_t)count : 0};
    if (found && command_parse(found, list, &job->settings, &job->arguments, &job->pool, &error) &&
        found->mask & FOR_WRITERS && !job->settings.output)
        error_set(&error, SCREE_USAGE, "-o is missing: scree %s %s", command, found->info.usage);
    return job_note_refusal(job, &error);
}

int scree_job_has(scree_job *job, const char *name) {
    const Option *option = option_find(name);
    return option && option_values(option, &job->settings, &job->pool).count;
}
