/* Calls each function of melspec.h as a C program would. The Python tests build and run it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "melspec.h"

#define REQUIRE(condition) \
	if (!(condition)) exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) != 0)

enum { RATE = 16000, FRAMES = 100, BANDS = 80, VALUES = FRAMES * BANDS };

static int fails(melspec_error *error, int kind, const char *words) {
	int right = error && error->kind == kind && strstr(error->message, words);
	melspec_free(error);
	return right;
}

int main(void) {
	static int16_t pcm[RATE];
	static float samples[RATE], whole[VALUES], other[VALUES];
	for (int i = 0; i < RATE; i++) {
		pcm[i] = (int16_t)(i * i % 20011 - 10000);
		samples[i] = pcm[i] / 32768.0f;
	}

	melspec_handle processor, stream, results;
	int64_t frames, length;
	char *json;
	REQUIRE(fails(melspec_open("{\"mels\": 3}", &processor), MELSPEC_BAD_KEYWORD, "mels"));
	REQUIRE(fails(melspec_open(NULL, &processor), MELSPEC_BAD_VALUE, "JSON"));
	REQUIRE(!melspec_open("{\"preset\": \"lhotse\"}", &processor));
	REQUIRE(!melspec_describe(processor, &json) && strstr(json, "\"bands\":80"));
	melspec_free(json);
	REQUIRE(!melspec_presets(&json) && strstr(json, "\"whisper\""));
	melspec_free(json);

	REQUIRE(!melspec_frames(processor, RATE, RATE, &frames) && frames == FRAMES);
	REQUIRE(!melspec_process(processor, samples, RATE, RATE, whole, VALUES));
	REQUIRE(fails(melspec_process(processor, samples, RATE, RATE, other, VALUES - 1), MELSPEC_BAD_VALUE, "room"));
	REQUIRE(fails(melspec_process(processor, NULL, RATE, RATE, other, VALUES), MELSPEC_BAD_VALUE, "NULL"));
	REQUIRE(fails(melspec_process(processor, samples, -1, RATE, other, VALUES), MELSPEC_BAD_VALUE, "-1 samples"));
	REQUIRE(fails(melspec_frames(processor, RATE, RATE, NULL), MELSPEC_BAD_VALUE, "NULL"));

	/* The result may take the place of the samples. */
	static float reused[RATE];
	memcpy(reused, samples, sizeof samples);
	REQUIRE(!melspec_process(processor, reused, RATE, RATE, reused + 100, VALUES) && !memcmp(whole, reused + 100, sizeof whole));
	memcpy(reused, samples, sizeof samples);
	melspec_clip under = {.data = reused, .format = MELSPEC_FLOAT32, .samples = RATE, .sample_stride = 4, .channels = 1};
	melspec_batch over = {.data = reused, .capacity = VALUES};
	REQUIRE(!melspec_process_batch(processor, &under, 1, RATE, 1, &over) && !memcmp(whole, reused, sizeof whole));

	melspec_array array;
	REQUIRE(!melspec_audio_frames(processor, RATE, RATE, &frames) && frames == FRAMES);
	REQUIRE(!melspec_window(processor, &array) && array.columns == 400 && array.data[200] > 0.99);
	melspec_free(array.data);
	REQUIRE(!melspec_filters(processor, &array) && array.rows == BANDS && array.columns == 257);
	melspec_free(array.data);

	melspec_clip clip = {.data = pcm, .format = MELSPEC_INT16, .samples = RATE, .sample_stride = 2, .channels = 1};
	melspec_batch batch = {.lengths = &length};
	REQUIRE(!melspec_process_batch(processor, &clip, 1, RATE, 1, &batch) && batch.frames == FRAMES && length == FRAMES);
	batch.data = other, batch.capacity = VALUES;
	REQUIRE(!melspec_process_batch(processor, &clip, 1, RATE, 1, &batch) && !memcmp(whole, other, sizeof whole));

	melspec_file file = {.path = "no such file.wav"};
	melspec_part all = {.channel = -1};
	REQUIRE(!melspec_setenv("PATH", ""));
	REQUIRE(fails(melspec_process_files(processor, &file, 1, &all, 1, &results), MELSPEC_SYSTEM_ERROR, file.path));
	REQUIRE(fails(melspec_process_file(processor, &file, &all, &array), MELSPEC_SYSTEM_ERROR, file.path));
	REQUIRE(fails(melspec_load(&file, NULL, 1, &array), MELSPEC_BAD_VALUE, "NULL"));
	REQUIRE(fails(melspec_info(&file, &all, &json), MELSPEC_SYSTEM_ERROR, file.path));
	REQUIRE(!melspec_process_files(processor, NULL, 0, &all, 1, &results));
	REQUIRE(!melspec_repairs(results, &json) && !strcmp(json, "null"));
	melspec_free(json);
	REQUIRE(!melspec_collect(results, &batch) && batch.frames == 0 && !melspec_close(results));

	melspec_handle resampler;
	REQUIRE(!melspec_resampler_open(RATE, RATE / 2, "hann", &resampler));
	REQUIRE(!melspec_resample(resampler, &clip, 1, &array) && array.columns == RATE / 2);
	melspec_free(array.data);
	REQUIRE(!melspec_resampler_stream(resampler, &stream) && !melspec_close(resampler));
	REQUIRE(!melspec_resampler_push(stream, &clip, &array) && (length = array.rows) < RATE / 2);
	melspec_free(array.data);
	REQUIRE(!melspec_resampler_push(stream, NULL, &array) && length + array.rows == RATE / 2 && !melspec_close(stream));
	melspec_free(array.data);

	REQUIRE(!melspec_stream_open(processor, RATE, &stream) && !melspec_close(processor));
	REQUIRE(!melspec_stream_push(stream, &clip, &frames) && frames < FRAMES);
	REQUIRE(!melspec_stream_push(stream, NULL, &frames) && frames == FRAMES);
	memset(other, 0, sizeof other);
	REQUIRE(!melspec_stream_take(stream, FRAMES, other, VALUES) && !memcmp(whole, other, sizeof whole));

	REQUIRE(fails(melspec_frames(stream, RATE, RATE, &frames), MELSPEC_BAD_VALUE, "wrong kind"));
	REQUIRE(fails(melspec_close(processor), MELSPEC_BAD_VALUE, "not open"));
	REQUIRE(!melspec_close(stream));
	return 0;
}
