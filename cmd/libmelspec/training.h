/*
 * What melspec.Loader and melspec.augment need of libmelspec. Unlike melspec.h,
 * this serves only the Python package, and may change with any release.
 */
#ifndef MELSPEC_TRAINING_H
#define MELSPEC_TRAINING_H

#include "melspec.h"

typedef const melspec_handle *melspec_handles;

/* A clip with its labels. It is audio if sample_rate is set, and otherwise file. The library copies it. */
typedef const struct {
	melspec_file file;
	melspec_clip audio;
	int64_t sample_rate;
	double offset, duration, end;
	int64_t channel; /* or -1 */
	const char *id, *text, *class_name;
	const int32_t *labels;
	int64_t label_count;
} melspec_item;

/* What the library wants of a data set that the caller feeds. */
typedef struct {
	melspec_handle answer; /* where the items go, or 0 if none are wanted yet */
	int64_t index;         /* of the item, or, for a stream, of the next in this pass */
	int64_t epoch, part, parts;
} melspec_request;

/* What an epoch has ready. With no batch, json tells of a skipped clip, or is NULL. */
typedef struct {
	int64_t ended;
	melspec_handle batch; /* keeps features and numbers valid until it is closed */
	float *features;
	int64_t *numbers; /* lengths, indices, label lengths, and clips x label_width labels */
	int64_t clips, frames, bands, label_width, step;
	char *json; /* texts, names and repairs; the caller frees it */
} melspec_delivery;

#endif
