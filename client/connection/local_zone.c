/* Finds the sentences in an answer or a profile, and rewrites their times. */
#include "client/connection/local_zone.h"

#include "lib/base/timestamp.h"

static void move_sentence(json_t *sentence)
{
    if (!json_is_string(sentence))
        return;
    AUTO_BUFFER struct buffer moved = {0};
    time_add_rezoned(&moved, json_string_value(sentence));
    if (!moved.failed)
        json_string_set(sentence, buffer_text(&moved));
}

static void move_notes(const json_t *object)
{
    const json_t *notes = json_object_get(object, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        move_sentence(json_array_get(notes, i));
}

void answer_move_to_local_zone(json_t *answer)
{
    move_sentence(json_object_get(json_object_get(answer, "error"), "message"));
    move_notes(answer);
    move_notes(json_object_get(answer, "base"));
    move_notes(json_object_get(answer, "new"));
}

struct profile *profile_move_to_local_zone(struct profile *profile)
{
    if (!profile)
        return NULL;
    ARRAY_EACH (note, &profile->notes) {
        AUTO_BUFFER struct buffer moved = {0};
        time_add_rezoned(&moved, profile_text(profile, *note));
        if (!moved.failed)
            *note = profile_string(profile, buffer_text(&moved));
    }
    return profile;
}
